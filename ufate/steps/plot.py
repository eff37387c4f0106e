"""Tasks' tables → a figure, as PNG and PDF."""

from pathlib import Path

from ufate import storage
from ufate.report.figure import draw_tradeoffs, drawing
from ufate.steps.command import Settings, run


def plot(png: Path, pdf: Path, folders: list[Path], settings: Settings) -> None:
    tasks = {each.name: storage.read_csvs(each, "points", "curves", "costs") for each in folders}
    with drawing([png, pdf], settings["dpi"]) as figure:
        draw_tradeoffs(figure, tasks, runs=settings["runs"])


if __name__ == "__main__":
    run(plot)
