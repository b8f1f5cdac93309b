"""The advice in words. Plain ASCII, so that any console shows it."""

from collections.abc import Iterable, Iterator
from textwrap import fill
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rffcurves.advice.result import Advice


def describe(advice: "Advice") -> str:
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


def _verdict(advice: "Advice") -> Iterator[str]:
    if not advice.n_components:
        yield "Guess the mean: random features are of no clear use on these data."
        return
    yield (
        f"Use n_components={advice.n_components}, alpha={advice.alpha!r} "
        f"and gamma={advice.gamma!r}."
    )
    goal = f"within {100 * advice.tolerance:g}% of exact kernel ridge"
    if not advice.within_tolerance:
        yield f"These are the most features that can be checked. They do not come {goal}."
    elif advice.predicted_mse > (1 + advice.tolerance) * advice.kernel_mse:
        yield "These are the fewest features predicted to leave a negligible error."
    else:
        yield f"These are the fewest features predicted to come {goal}."
    if advice.warnings:
        yield f"But read the warning{'s' * (len(advice.warnings) > 1)} below."


def _errors(advice: "Advice") -> Iterator[str]:
    def row(name: str, mse: float, rate: float | None = None) -> str:
        return f"  {name:36}{mse:>10.4g}" + ("" if rate is None else f"{rate:>16.1%}")

    has_rates = advice.baseline_error_rate is not None
    yield f"{'Validation error':38}{'MSE':>10}" + (f"{'misclassified':>16}" if has_rates else "")
    if advice.n_components:
        yield row("predicted", advice.predicted_mse)
        yield row("mean of ten real fits", advice.simulated_mse, advice.simulated_error_rate)
    yield row(f"exact kernel ridge, alpha={advice.kernel_alpha:g}", advice.kernel_mse)
    yield row("guessing the mean", advice.baseline_mse, advice.baseline_error_rate)


def _background(advice: "Advice") -> Iterator[str]:
    columns = f"{advice.n_features_in:,} standardised column" + "s" * (advice.n_features_in > 1)
    held = advice.rows - advice.training_rows
    yield f"Trained on {advice.training_rows:,} rows of {columns}, and validated on {held:,}."
    how = "picked: exact kernel ridge validated best there" if advice.gamma_picked else "given"
    yield f"gamma={advice.gamma!r} was {how}."
    yield " ".join(_danger(advice))


def _danger(advice: "Advice") -> Iterator[str]:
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
