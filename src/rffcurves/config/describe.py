"""An experiment's settings in words, for titles and captions."""

from pathlib import Path

from rffcurves.config.experiment import Settings
from rffcurves.core.catalogue import DATASETS


def data_title(settings: Settings) -> str:
    if "dimension" in settings:
        return f"Gaussian data, p = {settings['dimension']:,}"
    if "target" in settings:
        return f"{settings['target']} in {Path(settings['dataset']).name}"
    first, second = settings["classes"]
    split = " (test split)" * (settings["split"] == "test")
    return f"{DATASETS[settings['dataset']].title}{split} {first} v {second}"


def summary(settings: Settings) -> str:
    sizes = settings["n_train"] if isinstance(settings["n_train"], list) else [settings["n_train"]]
    words = [data_title(settings), "n = " + ", ".join(map(str, sizes))]
    if "squared_norm" in settings:
        words.append(f"mean ‖x‖² = {settings['squared_norm']:g}")
    for key, noun in (("data_draws", "data draw"), ("runs", "run")):
        if key in settings:
            words.append(f"{settings[key]} {noun}{'s' * (settings[key] > 1)}")
    return "; ".join(words)
