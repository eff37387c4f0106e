"""Tasks' results → the paper's Table 1 or 2, as CSV, Markdown and LaTeX."""

from pathlib import Path

from ufate import storage
from ufate.data.task import Task
from ufate.report import typeset
from ufate.report.paper_tables import PaperTable, first_table, second_table
from ufate.steps.command import Settings, run


def table1(out: Path, tables: list[Path], settings: Settings) -> None:
    tasks = {path.parent.name: storage.read_csv(path) for path in tables}
    _write(first_table(tasks, settings["as_published"]), out)


def table2(out: Path, task_files: list[Path], settings: Settings) -> None:
    tasks = {path.parent.name: Task.load(path) for path in task_files}
    _write(second_table(tasks, settings["tasks"]), out)


def _write(table: PaperTable, csv: Path) -> None:
    storage.write_csv(csv, table.data)
    storage.write_text(csv.with_suffix(".md"), typeset.markdown(table.shown, table.caption))
    storage.write_text(csv.with_suffix(".tex"), typeset.latex(table.shown, table.caption))


if __name__ == "__main__":
    run(table1, table2)
