import jsonschema
import pytest
import yaml

from reference import config_schema
from runner import ROOT


@pytest.mark.parametrize("folder", [".", "tests/releases/format-1", "tests/releases/format-2"])
def test_the_schema_accepts_our_configs(folder):
    path = ROOT / folder / "config.yaml"
    jsonschema.validate(yaml.safe_load(path.read_bytes()), config_schema())


@pytest.mark.parametrize("keys", [{"n_trian": 5}, {"method": "fast"}, {"plot": {"colour": "red"}}])
def test_the_schema_marks_a_mistake(keys):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"experiments": {"mine": keys}}, config_schema())
