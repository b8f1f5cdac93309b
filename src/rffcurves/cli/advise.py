"""The command `rffcurves advise`."""

import json
import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rffcurves.advice.answer import Advice, diagram_path
from rffcurves.advice.findings import about_known_values
from rffcurves.base.errors import InputError
from rffcurves.base.files import atomic_write


def main(argv: list[str]) -> int:
    options = vars(_parser().parse_args(argv))
    file, as_json, wanted = Path(options.pop("file")), options.pop("json"), options.pop("diagram")
    diagram = None if wanted is None else diagram_path(wanted)

    from rffcurves.advice.advisor import advise  # Slow to import, and --help does without it.

    advice = advise(file, **options, progress=sys.stderr.isatty())
    try:
        saved = _save_as(advice, diagram) if diagram else _save_as_new(advice, file.stem)
    except InputError as error:
        warning = f"No diagram was saved. {error} --diagram PATH chooses the place."
        saved, advice = None, replace(advice, warnings=(*advice.warnings, warning))
    if not as_json:
        print(f"Saved the diagram as {saved}.\n\n{advice}" if saved else advice)
        return 0
    print(
        json.dumps(advice.to_dict() | {"diagram": saved and str(saved)}, indent=2, allow_nan=False)
    )
    for note in (*about_known_values(advice), *advice.notes):
        print(f"Note: {note}", file=sys.stderr)
    for warning in advice.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    return 0


def _save_as(advice: Advice, path: Path) -> Path:
    was_there = os.path.lexists(path)
    advice.save_diagram(path)
    if was_there:
        print(f"Replaced the picture {path}.", file=sys.stderr)
    return path


def _save_as_new(advice: Advice, stem: str) -> Path:
    """Save the diagram without replacing any file. If an identical one is there, use its name."""
    from rffcurves.advice.diagram import advice_diagram
    from rffcurves.plots.style import png_bytes, print_style

    with print_style():
        picture = png_bytes(advice_diagram(advice))
    path, copy = Path(f"{stem}_advice.png"), 1
    while os.path.lexists(path):
        with suppress(OSError):
            if path.read_bytes() == picture:
                return path
        copy += 1
        path = Path(f"{stem}_advice_{copy}.png")
    with atomic_write(path) as file:
        file.write(picture)
    return path


def _number(text: str) -> float | str:
    """Read a number. Other text is passed on, for `advise` to accept or refuse in its own words."""
    try:
        return float(text)
    except ValueError:
        return text


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="rffcurves advise",
        description="Find n_components, alpha and gamma for scikit-learn's RBFSampler + Ridge "
        "on your data, and compare that model with a linear one, Nystroem and gradient boosting.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="a CSV, TSV, Excel or NPZ file, with a row for each sample")
    add("--target", required=True, metavar="COLUMN", help="what to predict; 1, 2, ... if unnamed")
    add("--task", help="regression or classification (default: classification if it is text)")
    add("--gamma", type=_number, help="the bandwidth, or 'scale' (default: picked)")
    add("--tolerance", type=_number, help="the share of error to give for fewer features (0.01)")
    add("--group", metavar="COLUMN", help="keep its groups whole in validation; it is no feature")
    add("--time", metavar="COLUMN", help="validate on the latest rows by it; it is no feature")
    add("--seed", type=int, default=0, help="draws the validation rows (default: 0)")
    add("--diagram", metavar="PATH", help="a .png, .pdf or .svg (default: NAME_advice.png)")
    add("--json", action="store_true", help="print one JSON object instead of text")

    add = parser.add_argument_group("reading the file (detected unless given)").add_argument
    add("--drop", action="append", default=[], metavar="COLUMN", help="leave it out; repeatable")
    add("--delimiter", metavar="CHARACTER", help="one character, or 'tab'")
    add("--decimal", metavar="MARK", help="'.' or ','")
    add("--encoding", metavar="NAME", help="such as cp1251 or cp932")
    add("--header-row", type=int, metavar="LINE", help="the line of column names, or 0 for none")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--keep-case", action=BooleanOptionalAction, help="tell labels apart by letter case")
    return parser
