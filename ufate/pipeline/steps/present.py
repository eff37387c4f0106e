"""The steps from tasks' studies to their figures and pages, and to the paper's tables."""

from pathlib import Path

from ufate import storage
from ufate.inputs.task import Task
from ufate.paper import method_claims, model_claims, typeset
from ufate.paper.claims import claim_verdicts
from ufate.paper.claims_table import claims_table
from ufate.paper.comparison_table import comparison_table
from ufate.paper.first_table import first_table
from ufate.paper.methods_figure import draw_curves
from ufate.paper.tables import PaperTable, second_table
from ufate.paper.zoo_figure import draw_zoo
from ufate.pipeline.command import File, Files, Json, Text
from ufate.report.answer_file import answer_text
from ufate.report.figure import draw_tradeoffs
from ufate.report.layout import Look, drawing
from ufate.report.page import page_of
from ufate.results.stored import read_study
from ufate.results.study import StudyResult


def plot(png: File, pdf: File, kind: Text, look: Json, files: Files) -> None:
    """`kind` says what the marks are: `runs`, `lambdas`, the `zoo`, or the `zoo-by-scoring`."""
    style = Look(**look)
    with drawing([png, pdf], style) as figure:
        studies = _studies(files)
        if kind.startswith("zoo"):
            draw_zoo(figure, studies, style, kinds_apart=kind != "zoo")
        elif kind == "runs":
            draw_tradeoffs(figure, studies, style)
        else:
            draw_curves(figure, studies, style)


def page(out: File, answer: File, files: Files) -> None:
    for name, study in _studies(files).items():
        storage.write_text(out, page_of(study, name))
        storage.write_text(answer, answer_text(study))


def table1(out: File, tasks: Json, rule: Json, names: Json, files: Files) -> None:
    _write(first_table(_studies(files), tasks, rule, names), out)


def comparison(out: File, reference: Text, names: Json, files: Files) -> None:
    _write(comparison_table(_studies(files), reference, names), out)


def table2(out: File, tasks: Json, files: Files) -> None:
    _write(second_table({path.parent.name: Task.load(path) for path in files}, tasks), out)


def claims(out: File, tasks: Json, files: Files) -> None:
    all_claims = [*method_claims.claims(), *model_claims.claims()]
    table = claims_table(claim_verdicts(all_claims, _studies(files), tasks))
    storage.write_csv(out, table.data)
    storage.write_text(out.with_suffix(".md"), typeset.markdown(table.shown, table.caption))


def _studies(files: list[Path]) -> dict[str, StudyResult]:
    """By task. A task's study may be followed by its zoo's tables."""
    studies: dict[str, StudyResult] = {}
    for path in files:
        name = path.parent.name
        if name in studies:
            studies[name] = studies[name].with_tables(storage.read_nested(path)["tables"])
        else:
            studies[name] = read_study(path.parent)
    return studies


def _write(table: PaperTable, csv: Path) -> None:
    storage.write_csv(csv, table.data)
    storage.write_text(csv.with_suffix(".md"), typeset.markdown(table.shown, table.caption))
    storage.write_text(csv.with_suffix(".tex"), typeset.latex(table.shown, table.caption, csv.stem))
