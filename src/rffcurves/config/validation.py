"""Reading config values as people write them, and checking them against the schema."""

import math
import re
from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from rffcurves.core.errors import ConfigError, suggest

NUMBER = re.compile(r"[+-]?(\d[\d_]*\.?\d*|\.\d+)([eE][+-]?\d+)?")
TEXT_KEYS = {
    *("build", "data_dir", "mirrors", "extends", "dataset"),
    *("target", "drop", "delimiter", "decimal", "encoding"),
}


def normalise(value: Any, key: str = "", *, text: bool = False) -> Any:
    """Give each value its type. YAML reads 1e-7 as text, and `--config` reads everything so."""
    if isinstance(value, Mapping):
        named = key == "experiments"  # These keys are the user's names, not ours.
        return {
            str(name): normalise(item, "" if named else name, text=text or key in TEXT_KEYS)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [normalise(item, key, text=text) for item in value]
    # A lone "~" stays: it is the home folder.
    if value is None or value in ("null", "None"):
        return None
    if text or key in TEXT_KEYS:
        return str(value) if isinstance(value, int | float) else value
    if isinstance(value, str) and NUMBER.fullmatch(value.strip()):
        digits = value.strip().replace("_", "")
        value = int(digits) if digits.lstrip("+-").isdigit() else float(digits)
    if isinstance(value, float):
        if not math.isfinite(value):
            return str(value)  # As text, it fails the schema.
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
    return value


def without_nulls(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: without_nulls(value) if key == "plot" and isinstance(value, Mapping) else value
        for key, value in mapping.items()
        if value is not None
    }


def validate(value: Any, schema: Mapping[str, Any], part: str, where: str = "") -> None:
    """Raise one message, naming the key, if `value` breaks the schema's definition `part`."""
    validator = Draft202012Validator({"$defs": schema["$defs"], "$ref": f"#/$defs/{part}"})
    # A misspelt key also leaves a required one missing, and is the better thing to report.
    errors = sorted(
        validator.iter_errors(value), key=lambda e: e.validator != "additionalProperties"
    )
    if errors:
        raise _explain(errors[0], where)


def _explain(error: ValidationError, where: str) -> ConfigError:
    path = [where] * bool(where) + [key for key in error.absolute_path if isinstance(key, str)]
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        unknown = next(key for key in instance if key not in schema["properties"])
        advice = suggest(unknown, schema["properties"])
        return ConfigError(".".join([*path, unknown]), f"unknown key. {advice}")
    if error.validator == "enum":
        advice = suggest(instance, schema["enum"])
    else:
        advice = f"Expected {schema['description']}."
    return ConfigError(".".join(path), f"{instance!r} is not valid. {advice}")
