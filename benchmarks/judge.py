"""How often the verdicts err, on series whose truth is known.

A *bank* of plain NumPy fits stands in for a paper. Each series is a mean of some of them, left
right or spoilt in a known way. It is held against 30 draws of ours, which is the default, taken at
random from one larger experiment. The counts go to the file that docs/replication.md shows.
"""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.seeds import results_of
from benchmarks.verdicts import note, verdict
from rffcurves import load_images
from rffcurves.base.arrays import Array
from rffcurves.base.files import PACKAGE
from rffcurves.experiments.setups import Curves
from rffcurves.report.replication import NOT_REPLICATED, REPLICATED, VERDICTS, compare
from rffcurves.store.results import Result

TABLE = PACKAGE / "report" / "templates" / "tables.error_rates.md"
SEED = 1
"""The rule was settled on seed 0."""
N_ROWS, PLAIN_FITS, OUR_DRAWS, DEFAULT_DRAWS = 200, 600, 180, 30
SIZES = np.array(
    [*range(10, 90, 10), *range(85, 120, 5), *range(120, 200, 10), *range(200, 401, 30)]
)
PEAK = int(np.flatnonzero(SIZES == N_ROWS // 2)[0])
PENALTIES = (1e-7, 1e-3, 1e-2)
QUANTITIES = ("test_mse", "train_mse")
IMAGES: dict[str, dict[str, Any]] = {
    "redrawn": {"classes": [3, 7], "pool_size": "all"},
    "fixed": {"classes": [7, 9], "pool_size": 100, "test_split": "test", "test_pool_size": 100},
}
FAULTS = ("missing peak", "tripled peak", "doubled tail", "wrong signs")
RIGHT, RIGHT_TRAIN, BOUND = "right", "right, train MSE", "just over 10% off"
DRAWS = {"1": (None, 1), "5": (5,), "30": (30,), "100 or 400": (100, 400)}
"""The columns of the table, and what a series in each says under `draws`."""
AGAINST = ("simulation", "theory", "theory alone")
"""The last is an experiment without a simulation, which has to assume the noise of a fit."""
REPEATS = 60
"""Experiments of ours for each kind of rows. Each gets one series of every kind."""


@dataclass(frozen=True)
class Bank:
    ours: Result
    theirs: Array
    """Shape (fits, sizes, penalties, quantities)."""


def main() -> None:
    with TemporaryDirectory() as scratch:
        banks = {rows: bank_of(rows, SEED, Path(scratch)) for rows in IMAGES}
    found = trials(banks, REPEATS, np.random.default_rng(SEED))
    TABLE.write_text(table(found), "utf-8")
    note(TABLE.read_text("utf-8"))
    check(found)


def table(found: pd.DataFrame) -> str:
    """Write the counts of each verdict as Markdown."""
    lines = [
        ["series", "rows", "against", *(f"`draws`: {each}" for each in DRAWS)],
        ["---"] * (3 + len(DRAWS)),
    ]
    rows = found["rows"].where(found["series"] == RIGHT, "both")
    against = found["against"].where(found["series"].isin([RIGHT, RIGHT_TRAIN]), "all")
    for names, each in found.groupby(["series", rows, against], sort=False):
        verdicts = (list(each["verdict"][each["draws"] == draws]) for draws in DRAWS)
        cells = ("/".join(str(some.count(v)) for v in VERDICTS) for some in verdicts)
        lines.append([*map(str, names), *cells])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def check(found: pd.DataFrame) -> None:
    wrong = found[found["series"].isin(FAULTS)]
    right = found[found["series"].isin([RIGHT, RIGHT_TRAIN])]
    passed = (wrong["verdict"] == REPLICATED).sum()
    verdict(not passed, f"{passed} of {len(wrong)} wrong series replicate", "none")
    caught = wrong["verdict"][wrong["draws"].isin(list(DRAWS)[2:])] == NOT_REPLICATED
    verdict(
        bool(caught.all()), f"{caught.sum()} of {len(caught)} with 30 draws or more do not", "all"
    )
    for key, each in right.groupby(["rows", "against"]):
        rejected = (each["verdict"] == NOT_REPLICATED).mean()
        verdict(rejected <= 0.05, f"{rejected:.1%} of right series are rejected: {key}", "5%")
        means = each[(each["draws"] == list(DRAWS)[-1]) & (each["series"] == RIGHT)]
        confirmed = (means["verdict"] == REPLICATED).mean()
        verdict(confirmed >= 0.9, f"{confirmed:.1%} of their large means replicate", "90%")


def trials(banks: dict[str, Bank], repeats: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return a row for each series that was judged."""
    found = []
    for (rows, bank), repeat in product(banks.items(), range(repeats)):
        against = AGAINST[repeat % len(AGAINST)]
        ours = some_draws(bank.ours, against, rng)
        # The theory's train MSE is itself 10% off at this n, so it would not count as right.
        kinds = [RIGHT] * 3 + [RIGHT_TRAIN] * (against == "simulation") + [BOUND, *FAULTS]
        for kind, draws in product(kinds, DRAWS):
            points = series(bank.theirs, kind, rng.choice(np.array(DRAWS[draws])), rng)
            points["source"] = against.split()[0]
            # Without `draws`, a point against the theory on fixed rows is taken for a prediction.
            is_unclear = rows == "fixed" and points["draws"].isna().all()
            points["published_as"] = "simulation" if is_unclear else None
            (row,) = compare(replace(ours, tables={**ours.tables, "published": points}))
            labels = {"rows": rows, "against": against, "series": kind, "draws": draws}
            found.append(row | labels | {"penalty": points["penalty"].iloc[0]})
    order = [RIGHT, RIGHT_TRAIN, BOUND, *FAULTS]
    return pd.DataFrame(found).sort_values(
        "series", key=lambda s: s.map(order.index), kind="stable"
    )


def series(fits: Array, kind: str, draws: int | None, rng: np.random.Generator) -> pd.DataFrame:
    """Return 3 to 30 points that include the peak, as a table `published`."""
    others = rng.permutation(np.delete(np.arange(len(SIZES) - 1), PEAK))
    at = np.sort([PEAK, len(SIZES) - 1, *others[: rng.choice([3, 5, 10, 15, 30]) - 2]])
    # At the least penalty noise hides any peak, and at the largest there is none.
    penalty = 1 if "peak" in kind else rng.integers(len(PENALTIES))
    quantity, is_redrawn = int(kind == RIGHT_TRAIN), rng.random() < 0.5
    chosen = rng.integers(len(fits), size=(draws or 1, len(at) if is_redrawn else 1))
    values = fits[chosen, at, penalty, quantity].mean(axis=0)

    third, sizes = len(at) // 3, SIZES[at]
    if kind == "missing peak":  # A straight line runs under it, from N = 40 to N = 200.
        truth, ends = fits[:, :, penalty, quantity].mean(axis=0), np.isin(SIZES, [40, 200])
        line = np.interp(sizes, SIZES[ends], truth[ends])
        values *= np.where((sizes > 40) & (sizes < 200), line / truth[at], 1)
    elif kind == BOUND:
        values /= rng.choice([0.895, 1.105])
    elif kind == "tripled peak":
        values[at == PEAK] *= 3
    elif kind == "doubled tail":
        values[-third:] *= 2
    elif kind == "wrong signs":
        values[rng.choice(len(at), third, replace=False)] *= -1
    return pd.DataFrame(
        {
            **{"n_frequencies": sizes, "penalty": PENALTIES[penalty], "value": values},
            **{"quantity": QUANTITIES[quantity], "draws": draws, "figure": "", "panel": ""},
            # Half of the papers that drew each point anew do not say so.
            **{"redrawn": is_redrawn and rng.random() < 0.5, "skip": None},
        }
    )


def some_draws(result: Result, against: str, rng: np.random.Generator) -> Result:
    """Return the result of a default experiment, made of some of this one's draws and runs."""
    chosen = rng.choice(OUR_DRAWS, DEFAULT_DRAWS, replace=False)
    runs = result.tables["runs"][result.tables["runs"]["run"].isin(chosen)]
    tables = {"runs": runs[:0] if against == "theory alone" else runs}
    theory = result.curves[result.curves["source"] == "theory"]
    if "draws" in result.tables:
        theory = tables["draws"] = result.tables["draws"].query("data_draw in @chosen")
    each = pd.concat([theory, tables["runs"].assign(source="simulation")])
    means = each.groupby(["source", "n_frequencies", "penalty"], as_index=False).mean()
    (member,) = result.members
    assert isinstance(member.setup, Curves)
    draws = DEFAULT_DRAWS if "draws" in tables else 1
    setup = replace(member.setup, runs=DEFAULT_DRAWS, data_draws=draws)
    return replace(
        result,
        members=(replace(member, setup=setup),),
        tables=tables | {"curves": means},
        provenance=result.provenance | {"published": {"points": "plain fits"}},
    )


def bank_of(rows: str, seed: int, folder: Path) -> Bank:
    is_fixed, rng = rows == "fixed", np.random.default_rng(seed)
    experiment = IMAGES[rows] | {
        **{"dataset": "mnist", "n_train": N_ROWS, "sources": ["theory", "simulation"]},
        **{"n_frequencies": SIZES.tolist(), "penalty": list(PENALTIES)},
        **{"runs": OUR_DRAWS, "data_draws": 1 if is_fixed else OUR_DRAWS},
    }
    (ours,) = results_of({"seed": seed, "build": [rows], "experiments": {rows: experiment}}, folder)
    X, y, X_test, y_test = load_images(
        "mnist", n_train=N_ROWS if is_fixed else 6000, **IMAGES[rows]
    )
    X, y = np.concatenate([X, X_test]), np.concatenate([y, y_test])
    fits = []
    for _ in range(PLAIN_FITS):
        at = np.arange(len(X)) if is_fixed else rng.choice(len(X), 2 * N_ROWS, replace=False)
        fits.append(plain_fits(X[at], y[at], rng))
    return Bank(ours, np.array(fits))


def plain_fits(X: Array, y: Array, rng: np.random.Generator) -> Array:
    """Fit the first half of the rows at each size and penalty. The second half is for testing."""
    n, errors = len(X) // 2, []
    angles = X @ rng.standard_normal((X.shape[1], SIZES[-1]))
    gram = np.zeros((2 * n, n))
    for added in np.split(angles, SIZES[:-1], axis=1):
        features = np.hstack([np.cos(added), np.sin(added)])
        gram += features @ features[:n].T
        for penalty in PENALTIES:
            weights = np.linalg.solve(gram[:n] + n * penalty * np.eye(n), y[:n])
            squares = (gram @ weights - y) ** 2
            errors.append((squares[n:].mean(), squares[:n].mean()))
    return np.reshape(errors, (len(SIZES), len(PENALTIES), len(QUANTITIES)))
