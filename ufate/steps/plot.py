"""A task's tables → its trade-off figure."""

from pathlib import Path

import matplotlib
import pandas as pd

from ufate.report.figure import STYLE, tradeoff_figure
from ufate.steps.command import Settings, run
from ufate.storage import whole


def plot(
    title: str, points: Path, curves: Path, costs: Path, figures: list[Path], settings: Settings
) -> None:
    with matplotlib.rc_context(STYLE):
        figure = tradeoff_figure(
            pd.read_csv(points), pd.read_csv(curves), pd.read_csv(costs), title
        )
        for path in figures:
            with whole(path) as partial:
                figure.savefig(partial, dpi=settings["dpi"])


if __name__ == "__main__":
    run(plot)
