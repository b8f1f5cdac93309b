"""The default x axis of a figure and its scale, in a config and in `plot_curves` alike."""

from collections.abc import Collection, Mapping, Sequence, Sized


def longest_axis(values: Mapping[str, Sized], last: Collection[str] = ()) -> str:
    """Return the first setting with the most values. Those in `last` are taken only if all are."""
    return max(values, key=lambda name: (name not in last, len(values[name])))


def suitable_scale(values: Sequence[float]) -> str:
    """Choose "log" for sorted values that span a factor of ten and are not evenly spaced."""
    positive = [value for value in values if value > 0]
    wide = positive and positive[-1] > 0.999 * 10 * positive[0]
    even = len(values) > 4 and values[len(values) // 2] > 0.3 * values[-1]
    return "log" if wide and not even else "linear"
