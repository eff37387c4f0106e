"""Tasks' leaderboards → the paper's Figure 1b or 4, as PNG and PDF."""

from pathlib import Path

from ufate import storage
from ufate.report.figure import drawing
from ufate.report.zoo_figure import draw_zoo
from ufate.steps.command import Settings, run

TABLES = ("curves", "costs", "leaderboard", "failures", "zoo_curves")


def plot_zoo(png: Path, pdf: Path, folders: list[Path], settings: Settings) -> None:
    tasks = {folder.name: storage.read_csvs(folder, *TABLES) for folder in folders}
    with drawing([png, pdf], settings["dpi"]) as figure:
        draw_zoo(figure, tasks, kinds_apart=settings["kinds_apart"])


if __name__ == "__main__":
    run(plot_zoo)
