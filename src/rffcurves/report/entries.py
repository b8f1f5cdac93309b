"""An experiment and its verdicts, as the report and the docs show them."""

from dataclasses import dataclass

import pandas as pd

from rffcurves.core.describe import assignment, classes_title, data_title, summary
from rffcurves.core.quantities import QUANTITIES
from rffcurves.report.audit.findings import worst
from rffcurves.report.audit.replication import VERDICTS
from rffcurves.report.audit.shipped import Named, Shipped, as_shipped, caption, category


@dataclass(frozen=True)
class Entry:
    name: str
    shipped: Shipped
    """For an experiment of the user's, this has only a title and a caption."""
    category: str
    data: str
    summary: str
    series: pd.DataFrame
    """Its rows of replication.csv, with a `label` for the panel of each. A series is one source's
    values of one quantity, in one panel of a published figure."""

    @classmethod
    def of(cls, experiment: Named, replication: pd.DataFrame) -> "Entry":
        series = replication[replication["experiment"] == experiment.name]
        return cls(
            experiment.name,
            as_shipped(experiment) or Shipped(experiment.name, caption(experiment)),
            category(experiment),
            data_title(experiment.setups[0]),
            summary(experiment.setups),
            series.assign(label=[_label(panel) for panel in series["panel"]]),
        )

    @property
    def panels(self) -> pd.DataFrame:
        """A row for each panel, with the largest deviation of its series and the worst verdict."""
        by_panel = self.series.groupby("label", sort=False)
        panels = by_panel[["median_deviation", "deviation_low", "deviation_high"]].max()
        verdicts = by_panel["verdict"].agg(lambda each: worst(each, VERDICTS))
        return panels.assign(verdict=verdicts).reset_index()

    @property
    def ranking(self) -> pd.DataFrame:
        """For an experiment that tries pairs of classes: the pairs, closest to the paper first."""
        panels = self.panels.sort_values("median_deviation")
        return panels.assign(rank=range(1, len(panels) + 1))


def _label(panel: str) -> str:
    """Turn a `panel` of replication.csv, such as "penalty=0.001", into words for a page."""
    key, value = panel.split("=")
    if key == "classes":
        return classes_title([int(each) for each in value.split()])
    return QUANTITIES[value].label if key == "quantity" else assignment(key, float(value))
