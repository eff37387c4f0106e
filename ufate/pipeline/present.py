"""The steps from tasks' studies to their figures and pages, and to the paper's tables."""

from pathlib import Path

from ufate.core import storage
from ufate.core.task import Task
from ufate.pipeline.command import File, Files, Settings
from ufate.report import typeset
from ufate.report.paper_tables import PaperTable, claims_table, first_table, second_table
from ufate.study import Study
from ufate.study.claims import judged


def plot(png: File, pdf: File, settings: Settings, files: Files) -> None:
    from ufate.report.figure import draw_tradeoffs, drawing, frame  # seaborn is slow to import

    with drawing([png, pdf], settings["dpi"]) as figure:
        draw_tradeoffs(figure, _studies(files), runs=settings["runs"], methods=settings["methods"])
        frame(figure, settings["xlim"], settings["ylim"], settings["size"])


def plot_zoo(png: File, pdf: File, settings: Settings, files: Files) -> None:
    from ufate.report.figure import drawing, frame
    from ufate.report.zoo_figure import draw_zoo

    with drawing([png, pdf], settings["dpi"]) as figure:
        draw_zoo(
            figure,
            _studies(files),
            kinds_apart=settings["kinds_apart"],
            methods=settings["methods"],
        )
        frame(figure, settings["xlim"], settings["ylim"], settings["size"])


def page(out: File, settings: Settings, files: Files) -> None:
    for name, study in _studies(files).items():
        study.report(out, name)


def table1(out: File, settings: Settings, files: Files) -> None:
    tables = {name: study.tables["table1"] for name, study in _studies(files).items()}
    _write(first_table(tables, settings["as_published"], settings["rule"]), out)


def table2(out: File, settings: Settings, files: Files) -> None:
    tasks = {path.parent.name: Task.load(path) for path in files}
    _write(second_table(tasks, settings["tasks"]), out)


def claims(out: File, settings: Settings, files: Files) -> None:
    table = claims_table(judged(_studies(files), settings["tasks"]))
    storage.write_csv(out, table.data)
    storage.write_text(out.with_suffix(".md"), typeset.markdown(table.shown, table.caption))


def _studies(files: list[Path]) -> dict[str, Study]:
    """By task. A task's study may be followed by its zoo's tables."""
    studies: dict[str, Study] = {}
    for path in files:
        if (name := path.parent.name) in studies:
            studies[name] = studies[name].with_tables(storage.read_nested(path)["findings"])
        else:
            studies[name] = Study.load(path.parent)
    return studies


def _write(table: PaperTable, csv: Path) -> None:
    storage.write_csv(csv, table.data)
    storage.write_text(csv.with_suffix(".md"), typeset.markdown(table.shown, table.caption))
    storage.write_text(csv.with_suffix(".tex"), typeset.latex(table.shown, table.caption, csv.stem))
