"""The rule combine: all built curves in one table."""

import pandas as pd

from rffcurves.store.results import Result, read_result, write_table


def combine(paths: list[str], to: str) -> None:
    """Experiments of other kinds have other columns, and stay in their own tables."""
    results = [read_result(path) for path in paths]
    tables = [_labelled(result) for result in results if result.settings["kind"] == "curves"]
    empty = pd.DataFrame(columns=["experiment", "dataset", "classes", "n_train", "n_test"])
    write_table(to, pd.concat(tables, ignore_index=True) if tables else empty)


def _labelled(result: Result) -> pd.DataFrame:
    settings = result.settings
    dataset = settings["dataset"]
    if dataset[0] in "=+-@\t\r":
        dataset = f"./{dataset}"  # The same path, but no spreadsheet takes it for a formula.
    labels = {
        "experiment": result.name,
        "dataset": dataset,
        "classes": " ".join(map(str, settings.get("classes", []))),
        "n_train": settings["n_train"],
        "n_test": settings["n_test"],
    }
    return pd.concat([pd.DataFrame(labels, index=result.curves.index), result.curves], axis=1)
