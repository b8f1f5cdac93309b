"""The options for reading a user's table, which are also keys of the config and flags."""

import shlex
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from rffcurves.base.errors import InputError
from rffcurves.base.keys import BadValue, Choice, Key, ListOf, Whole, own_keys, text, truth

TASKS = ("regression", "classification")


def flag(key: str, value: object = None) -> str:
    """Name an option both ways: as the command's flag, and as an experiment's key."""
    typed = "" if value is None else f" {shlex.quote(str(value))}"
    return f"--{key.replace('_', '-')}{typed} [{key}]"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of `read_table`. One that is not given is worked out from the file."""

    drop: Annotated[tuple[str, ...], Key(ListOf(text, 0), "Columns to leave out.")] = ()
    delimiter: Annotated[str | None, Key(text, "One character, or `tab`.")] = None
    decimal: Annotated[str | None, Key(Choice((".", ",")), "The decimal mark.")] = None
    encoding: Annotated[str | None, Key(text, "A text encoding, such as `cp1251`.")] = None
    header_row: Annotated[
        int | None, Key(Whole(0), "The line of the column names, or 0 for none.")
    ] = None
    task: Annotated[
        str | None,
        Key(
            Choice(TASKS),
            "`regression` or `classification`. Without it, text is classes and numbers are "
            "quantities, unless an error rate is plotted.",
        ),
    ] = None
    sheet: Annotated[str | None, Key(text, "The name of a workbook's sheet.")] = None
    keep_case: Annotated[
        bool | None,
        Key(
            truth,
            "`true` keeps apart the labels that differ only in letter case, and `false` merges "
            "them. Without it, `Rome` and `ROME` merge, and `mW` beside `MW` is refused.",
        ),
    ] = None

    @classmethod
    def of(cls, **options: Any) -> "Reading":
        """Check the options that a function or a command was given. None leaves one unset."""
        given = {name: value for name, value in options.items() if value is not None}
        # One name is easily passed without its list, and a name such as 3 as a number.
        drop = given.pop("drop", ())
        names = [drop] if isinstance(drop, str | int) else drop
        if given.get("task", TASKS[0]) not in TASKS:
            raise InputError(f"The task is regression or classification, not {given['task']!r}.")
        for name in given.keys() & {"decimal", "header_row", "sheet", "keep_case"}:
            try:
                given[name] = own_keys(Reading)[name].read(given[name])
            except BadValue as error:
                raise InputError(f"{flag(name)}: {error}") from None
        return cls(drop=tuple(map(str, names)), **given)

    @property
    def given(self) -> dict[str, Any]:
        """The options that are set, as keyword arguments of `read_table`."""
        return {
            name: list(value) if name == "drop" else value
            for name, value in asdict(self).items()
            if value != own_keys(Reading)[name].default
        }
