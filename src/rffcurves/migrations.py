"""All that opens what earlier releases stored. tests/releases holds what each of them wrote.

Today's pickles name only public classes, such as `rffcurves.RFFRidge`, whose inner parts are plain
data. Those of releases 1 to 3 name inner modules, which are gone. `OldModules` stands in for them,
and translates each object as it is read, so that no other module knows of an earlier format.
"""

from collections import UserDict
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

State = dict[str, Any]
_MERGED = {"keep_case": False}
"""What a reader did before it had this option: it merged all spellings of a label."""


def current_provenance(stored: State) -> State:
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


def _ridge(state: State) -> State:
    """Release 1 had no intercept and no gamma="scale". Release 2 had only Fourier features."""
    if "coef_" in state:
        activation = "cos_sin" if state["_frequencies"]["phases"] is None else "phase"
        state["_frequencies"].setdefault("activation", activation)
        state = {"intercept_": 0.0, "gamma_": state["gamma"]} | state
    return {"fit_intercept": False} | state


def _classifier(state: State) -> State:
    """Release 2 had no `class_weight`. Up to release 3, `coef_` was (1, N) for two classes."""
    if "coef_" in state and state["coef_"].shape[:-1] == (1,):
        state["coef_"] = state["coef_"][0]
    return {"cv": None, "class_weight": None} | state


def _advice(state: State) -> State:
    """Before release 3 an advice compared no models, so it gets the little that it knew of them."""
    if state.get("_matching"):
        state["_matching"] = _MERGED | state["_matching"]
    known = {"guessing": "baseline", "random_features": "simulated", "nystroem": "nystroem"}
    comparison = {
        model: {"mse": state[f"{name}_mse"], "error_rate": state.get(f"{name}_error_rate")}
        for model, name in known.items()
        if state.get(f"{name}_mse") is not None
    }
    best = "random_features" if state["n_components"] else "guessing"
    added = {"comparison": comparison, "recommended": best, "recommended_code": state["code"]}
    return added | state


_STEPS: dict[str, Callable[[State], State]] = {
    "Advice": _advice,
    "MatchColumns": lambda state: _MERGED | state,
    "RFFRidge": _ridge,
    "RFFRidgeCV": lambda state: {"cv": None} | state,
    "RFFRidgeClassifierCV": _classifier,
    "Table": lambda state: {"_reading": _MERGED} | state,
}
"""What turns the state of each public class into today's."""
_MODULES = """advice.result core.errors core.findings core.schema.reading core.schema.values
    core.values data.matching data.tables.read errors estimator library.ridge library.ridge_cv
    memory numerics.features numerics.kernels numerics.normal_equations numerics.variance""".split()  # noqa: SIM905


class _Part(UserDict[str, Any]):
    """An inner object of a pickle, which becomes a mapping of its attributes."""

    def __setstate__(self, state: State) -> None:
        self.data = state


def current_state(stored: object, state: State) -> State:
    """Translate the state of an object of a public class, or of a user's subclass of one."""
    names = (each.__name__ for each in type(stored).__mro__ if each.__module__ == "rffcurves")
    return _STEPS[next(names)](state)


@cache
def _old_class(name: str) -> Any:
    """Return the class by which to read what a pickle stored under this name."""
    if name in ("Errors", "Frequencies", "NormalEquations", "Reading", "_Seen"):
        return _Part
    if name == "Entries":  # A named tuple, which becomes a plain one.
        return type(name, (tuple,), {"__new__": lambda _, *values: values})
    if name.endswith(("Error", "Warning", "BadValue")):
        errors = import_module("rffcurves.base.errors")
        return getattr(errors, name, errors.InputError)
    if name not in _STEPS:
        raise AttributeError(name)
    today = getattr(import_module("rffcurves"), name)

    def become_todays(self: Any, state: State) -> None:
        object.__setattr__(self, "__class__", today)
        self.__setstate__(current_state(self, state))

    return type(name, (today,), {"__setstate__": become_todays})


class OldModules:
    """A finder and loader for `sys.meta_path`, which Python asks when it finds no real module."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_old = any(f"rffcurves.{old}.".startswith(f"{name}.") for old in _MODULES)
        return ModuleSpec(name, self, is_package=True) if is_old else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes an empty module."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _old_class
