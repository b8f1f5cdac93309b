"""All that translates what earlier releases stored into today's form.

No other module knows of an earlier format. tests/releases holds what each release wrote.
"""

from typing import Any

from rffcurves.tables.options import Reading

State = dict[str, Any]
"""What a pickle holds of an object. Each `__setstate__` passes it through its function here."""


def current_provenance(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a provenance.json with today's keys.

    Each release wrote out every setting, so a default that has changed since needs no step.
    """
    if stored["format"] > 3:
        return stored
    record = stored | {"settings": dict(stored["settings"])}
    if record["settings"].pop("rough", False):
        record["settings"]["accuracy"] = "rough"
    if "published" in record:  # What its protocol decided is among the settings already.
        record["published"] = {k: v for k, v in record["published"].items() if k != "protocol"}
    return record


def ridge_state(state: State) -> State:
    """Release 1's `RFFRidge` had no intercept, and took gamma only as a number."""
    fitted = {"intercept_": 0.0, "gamma_": state["gamma"]} if "coef_" in state else {}
    return {"fit_intercept": False} | fitted | state


def search_state(state: State) -> State:
    """Release 2's `RFFRidgeCV` had no `cv`."""
    return {"cv": None} | state


def classifier_state(state: State) -> State:
    """Release 2 had no `class_weight`. Up to release 3, `coef_` was (1, N) for two classes."""
    if "coef_" in state and state["coef_"].shape[:-1] == (1,):
        state = state | {"coef_": state["coef_"][0]}
    return {"class_weight": None} | state


def matcher_state(state: State) -> State:
    """Release 3's `MatchColumns` had no `keep_case`, and merged all spellings."""
    return {"keep_case": False} | state


def table_state(state: State) -> State:
    """Before release 3 a table did not keep how it was read. By default it merged all spellings."""
    return {"_reading": Reading(keep_case=False)} | state


def advice_state(state: State) -> State:
    """An advice holds the arguments of its `MatchColumns`. Before release 3 it compared no models,
    so it gets the little that it knew of them."""
    if state.get("_matching"):
        state = state | {"_matching": matcher_state(state["_matching"])}
    from rffcurves.advice.findings import Errors

    if "comparison" in state:
        return state
    comparison = {
        "guessing": Errors(state["baseline_mse"], state["baseline_error_rate"]),
        "random_features": Errors(state["simulated_mse"], state["simulated_error_rate"]),
    }
    if state.get("nystroem_mse"):
        comparison["nystroem"] = Errors(state["nystroem_mse"], state.get("nystroem_error_rate"))
    return state | {
        "comparison": comparison,
        "recommended": "random_features" if state["n_components"] else "guessing",
        "recommended_code": state["code"],
    }
