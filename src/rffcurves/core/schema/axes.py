"""The x axis that a figure gets if the user names none, in a config or in `plot_curves`."""

from collections.abc import Collection, Mapping, Sized


def longest_axis(values: Mapping[str, Sized], last: Collection[str] = ()) -> str:
    """Return the first setting with the most values. Those in `last` are taken only if all are."""
    return max(values, key=lambda name: (name not in last, len(values[name])))
