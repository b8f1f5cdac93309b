"""The advice in words, in plain ASCII so that any console shows it.

Every argument named `advice` is an `Advice`. That class imports this module in order to print
itself, so it cannot be imported here for the annotations.
"""

from collections.abc import Iterable, Iterator
from textwrap import fill
from typing import Any

CLEAR_GAIN = 0.01
"""Nystroem is recommended if it lowers the error by more than this share."""


def describe(advice: Any) -> str:
    remarks = [f"Note: {note}" for note in advice.notes]
    remarks += [f"Warning: {warning}" for warning in advice.warnings]
    blocks = [
        _paragraphs(_verdict(advice)),
        "\n".join(_errors(advice)),
        _paragraphs(_background(advice)),
        _paragraphs(remarks),
        f"# The lines to paste\n{advice.code}",
    ]
    return "\n\n".join(block for block in blocks if block)


def _paragraphs(texts: Iterable[str]) -> str:
    return "\n".join(
        fill(text, 88, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
        for text in texts
    )


def _verdict(advice: Any) -> Iterator[str]:
    if not advice.n_components:
        yield f"Guess {_guess(advice)}: random features are of no clear use on these data."
        return
    yield (
        f"Use n_components={advice.n_components}, alpha={advice.alpha!r} "
        f"and gamma={advice.gamma!r}."
    )
    yield _reason(advice)
    yield from _alternatives(advice)
    if advice.warnings:
        yield f"But read the warning{'s' * (len(advice.warnings) > 1)} below."


def _alternatives(advice: Any) -> Iterator[str]:
    to_beat = advice.simulated_mse
    if advice.exact_is_better:
        to_beat = advice.kernel_mse
        coding = "code the classes as 0/1 columns, and " * _classifies(advice)
        yield (
            f"Exact kernel ridge is the better tool here: on {advice.kernel_rows:,} rows it is as "
            "accurate or more, and about as cheap or cheaper. To use it, put "
            f"KernelRidge(kernel='rbf', gamma={advice.gamma!r}, alpha={advice.kernel_alpha!r}) in "
            f"place of the last two steps, and {coding}subtract the target's mean."
        )
    if advice.nystroem_mse and advice.nystroem_mse < (1 - CLEAR_GAIN) * to_beat:
        gain = min(1 - advice.nystroem_mse / advice.simulated_mse, 0.99)
        yield (
            f"Nystroem errs {gain:.0%} less at the same size. To use it, put it in place of "
            f"RBFSampler, and set alpha={advice.nystroem_alpha!r}."
        )


def _classifies(advice: Any) -> bool:
    return bool(advice.task == "classification")


def _guess(advice: Any) -> str:
    return "the commonest class" if _classifies(advice) else "the mean"


def _reason(advice: Any) -> str:
    if advice.method == "search":
        if not advice.within_tolerance:
            return "These are the most features that were tried, and they did best."
        if advice.simulated_mse < 1e-5 * advice.baseline_mse:
            return "These features leave a negligible error."
        return f"More features gained no more than about {100 * advice.tolerance:g}%."
    goal = f"within {100 * advice.tolerance:g}% of exact kernel ridge"
    if not advice.within_tolerance:
        return f"These are the most features that can be checked. They do not come {goal}."
    if advice.predicted_mse > (1 + advice.tolerance) * advice.kernel_mse:
        return "These are the fewest features predicted to leave a negligible error."
    return f"These are the fewest features predicted to come {goal}."


def _errors(advice: Any) -> Iterator[str]:
    def row(name: str, mse: float, rate: float | None = None) -> str:
        return f"  {name:46}{mse:>10.4g}" + ("" if rate is None else f"{rate:>16.1%}")

    has_rates = advice.baseline_error_rate is not None
    yield f"{'Validation error':48}{'MSE':>10}" + (f"{'misclassified':>16}" if has_rates else "")
    if advice.n_components:
        real = advice.simulated_mse, advice.simulated_error_rate
        if advice.method == "search":
            yield row("the advice, measured", *real)
        else:
            yield row("the advice, predicted", advice.predicted_mse)
            yield row("the advice, mean of ten real fits", *real)
    if advice.nystroem_mse is not None:
        name = f"Nystroem at the same size, alpha={advice.nystroem_alpha:g}"
        yield row(name, advice.nystroem_mse, advice.nystroem_error_rate)
    is_part = advice.kernel_rows not in (None, advice.training_rows)
    part = f" on {advice.kernel_rows:,} rows" if is_part else ""
    name = f"exact kernel ridge{part}, alpha={advice.kernel_alpha:g}"
    yield row(name, advice.kernel_mse, advice.kernel_error_rate)
    yield row(f"guessing {_guess(advice)}", advice.baseline_mse, advice.baseline_error_rate)


def _background(advice: Any) -> Iterator[str]:
    columns = f"{advice.n_features_in:,} prepared column" + "s" * (advice.n_features_in > 1)
    held = advice.rows - advice.training_rows
    turns = round((advice.validated_rows or held) / held)
    yield (
        f"Trained on {advice.training_rows:,} rows of {columns}, and validated on {held:,}"
        f"{f', {turns} times in turn' * (turns > 1)}."
    )
    if advice.validated_rows:  # It is None in the first release's pickles, whose lines differ.
        yield f"The lines to paste train on all {advice.rows:,} rows."
    if advice.method == "search":
        yield (
            "The table is too long for the theory, so a search measured real fits at "
            f"{len(advice.plane):,} settings. The diagram shows what it measured."
        )
    judge = "those fits" if advice.method == "search" else "exact kernel ridge"
    how = f"picked: {judge} validated best there" if advice.gamma_picked else "given"
    yield f"gamma={advice.gamma!r} was {how}."
    if advice.method == "theory":
        yield " ".join(_danger(advice))


def _danger(advice: Any) -> Iterator[str]:
    """Say which numbers of features lie in the peak of double descent."""
    small = f"At a small alpha ({advice.avoid_alpha:g}),"
    if advice.avoid is None:
        yield f"{small} no n_components doubles the error."
    else:
        low, high = advice.avoid
        span = f"from {low} to {high}" if high else f"of {low} or more"
        errors = advice.plane.pivot(index="n_components", columns="alpha", values="predicted_mse")
        worst = errors.iloc[:, 0].loc[low:high].max()
        yield f"{small} avoid n_components {span}: the error reaches {worst:.4g} there."
        if high and errors.iloc[-1].iloc[0] > 2 * errors.iloc[-1].min():
            yield "Even beyond that range it is over twice that of the best alpha."
    yield (
        f"As alpha nears 0, the peak of double descent is at {advice.distinct_training_rows}, "
        "the number of distinct training rows."
    )
