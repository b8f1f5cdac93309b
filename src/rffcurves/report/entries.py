"""An experiment and its verdicts, as the report and the docs show them."""

import re
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from rffcurves.core.describe import assignment, data_title, settings_in_words, summary
from rffcurves.core.schema.published import Published
from rffcurves.core.schema.quantities import QUANTITIES
from rffcurves.report.audit.findings import worst
from rffcurves.report.audit.replication import VERDICTS
from rffcurves.report.audit.shipped import Named, Shipped, as_shipped, caption, category


@dataclass(frozen=True)
class Entry:
    name: str
    shipped: Shipped
    """For an experiment of the user's, this has only a title and a caption."""
    published: Published | None
    category: str
    data: str
    summary: str
    settings: dict[str, str]
    series: pd.DataFrame
    """Its rows of replication.csv, with a `label` for the panel of each. A series is one source's
    values of one quantity, in one panel of a published figure."""

    @classmethod
    def of(cls, experiment: Named, replication: pd.DataFrame) -> "Entry":
        series = replication[replication["experiment"] == experiment.name]
        published = experiment.published
        only = published.ranks if published else None
        return cls(
            experiment.name,
            as_shipped(experiment) or Shipped(experiment.name, caption(experiment)),
            published,
            category(experiment),
            data_title(*experiment.setups),
            summary(experiment.setups),
            settings_in_words(experiment.setups),
            series.assign(label=[panel_label(panel, only) for panel in series["panel"]]),
        )

    @property
    def is_ranking(self) -> bool:
        """Whether it tries many values of a key, to find the one that a figure shows."""
        return bool(self.published and self.published.ranks)

    @property
    def panels(self) -> pd.DataFrame:
        """A row for each panel: the worst of its series, and of those of each source."""
        by_panel = self.series.groupby("label", sort=False)
        panels = by_panel[["median_deviation", "deviation_low", "deviation_high"]].max()
        by_source = self.series.groupby(["label", "source"])["median_deviation"].max().unstack()
        verdicts = by_panel["verdict"].agg(lambda each: worst(each, VERDICTS))
        return panels.join(by_source).assign(verdict=verdicts).reset_index()

    @property
    def ranking(self) -> pd.DataFrame:
        """The values that were tried, closest to the paper first."""
        panels = self.panels.sort_values("median_deviation")
        return panels.assign(rank=range(1, len(panels) + 1))


def panel_label(panel: str, only: str | None = None) -> str:
    """Turn a `panel` of replication.csv, such as "penalty=0.001", into words for a page."""
    words = []
    for key, _, value in (term.partition("=") for term in re.split(r", (?=[a-z_]+=)", panel)):
        setting: float | str = value
        with suppress(ValueError):
            setting = float(value)
        if only in (None, key):
            words.append(QUANTITIES[value].label if key == "quantity" else assignment(key, setting))
    return ", ".join(words)
