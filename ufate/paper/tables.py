"""What the paper's tables share, and its Table 2."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from ufate.inputs.task import Task
from ufate.metrics.definitions import NOTIONS
from ufate.paper.typeset import Number
from ufate.report import scope
from ufate.report.style import STYLES, method_name
from ufate.report.words import Words, words_of_result
from ufate.results.study import StudyResult
from ufate.results.tables import with_subset

# The paper's printed figures stand beside ours. Nothing is computed from them.
PUBLISHED_TABLE_2 = pd.DataFrame(
    [("celeba", 1000, 1, 182_637), ("fairface", 1000, 1, 86_744), ("folktables", 1000, 1, 75_745)],
    columns=["dataset", "rff_dim", "r", "training_rows"],
)


class Column(NamedTuple):
    """How a column of numbers is printed."""

    heading: str
    format_spec: str
    factor: float = 1


Columns = dict[str, Column]  # by the data's column


class PaperTable(NamedTuple):
    data: pd.DataFrame  # for the CSV file: fractions
    shown: pd.DataFrame  # for Markdown and LaTeX: text, in per cent
    caption: str


def second_table(tasks: Mapping[str, Task], settings: Mapping[str, Any]) -> PaperTable:
    """`settings` has each task's dataset, rff_dim, protocol and reductions."""
    data = pd.DataFrame(_task_row(name, task, settings[name]) for name, task in tasks.items())
    published = PUBLISHED_TABLE_2.set_index("dataset").add_prefix("published_")
    data = data.astype({"rff_dim": "Int64"}).join(published, on="dataset")
    # The paper's count leaves out the test rows, although it trains on them.
    data = data.rename(columns={"published_training_rows": "published_rows_besides_test"})
    columns = {
        "rff_dim": Column("RFF dim.", ",.0f"),
        "r": Column("r", ".0f"),
        "training_rows": Column("Training rows", ",.0f"),
        "rows_besides_test": Column("Rows besides test", ",.0f"),
        "test_rows": Column("Test rows", ",.0f"),
    }
    text = data[["task", "protocol"]].rename(columns=str.capitalize)
    caption = "Table 2. U-FaTE's settings and the rows of each task."
    if data["rff_dim"].isna().all():  # U-FaTE was not run
        caption = "Table 2. The rows of each task."
        text = text[["Task"]]
        del columns["rff_dim"], columns["r"]
    if data["published_r"].notna().any():
        caption += " Figures in brackets are published ones."
    numbers = numbers_of(data, columns).rename(columns=lambda name: columns[name].heading)
    return PaperTable(data, text.join(numbers), caption + reductions(data))


def _task_row(name: str, task: Task, settings: Mapping[str, Any]) -> dict[str, Any]:
    reduced = settings["reduced"]
    return {
        "task": name,
        **settings,
        "reduced": "" if reduced is None else with_subset(reduced, task),
        "r": len(task.target.labels) - 1,
        "training_rows": task.fitting_rows(settings["protocol"]).sum(),
        "rows_besides_test": (~task.rows("test")).sum(),
        "test_rows": task.rows("test").sum(),
    }


def in_order(table: pd.DataFrame) -> pd.DataFrame:
    """The paper's order of the notions. A user's methods come first, and the limits last."""
    notion_ranks = {"eo": 0, "eoo": 1, "dp": 2}
    # Our methods are listed twice, and their later rank replaces the earlier.
    methods = [*table["method"], *reversed(STYLES)]
    method_ranks = {method: rank for rank, method in enumerate(methods)}
    ranks = pd.DataFrame(
        {"notion": table["notion"].map(notion_ranks), "method": table["method"].map(method_ranks)}
    )
    return table.loc[ranks.sort_values(["notion", "method"]).index]


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table, whose first column names the task."""
    data = pd.concat([table.assign(task=name) for name, table in tables.items()], ignore_index=True)
    return data[["task", *data.columns.drop("task")]]


def labels_of(data: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Task": data["task"],
            "Notion": [NOTIONS[notion].abbreviation for notion in data["notion"]],
            "Method": [method_name(method, names) for method in data["method"]],
        }
    )


def numbers_of(data: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """A column with nothing in it is left out."""
    numbers = {}
    for name, column in columns.items():
        cells = [_cell(data, row, name, column) for row in data.index]
        if set(cells) != {Number("-")}:
            numbers[name] = pd.Series(cells, data.index)
    return pd.DataFrame(numbers)


def _cell(data: pd.DataFrame, row: Any, name: str, column: Column) -> Number:
    """Our value, then its standard deviation and the published value if the data has them."""

    def scaled(key: str) -> float:
        return column.factor * data[key][row] if key in data else math.nan

    value = scaled(name)
    deviation = scaled(f"{name}_sd")
    published = scaled(f"published_{name}")
    after = ""
    if pd.notna(deviation):
        after += f" ± {deviation:{column.format_spec}}"
    if pd.notna(published):
        after += f" [{published:,g}]"
    if pd.isna(value):
        return Number("-", after)
    return Number(f"{value:{column.format_spec}}".replace("-", "−"), after)


def by_task(studies: Mapping[str, StudyResult], phrase: Callable[[Words], str]) -> str:
    """The phrase that the tasks share, or else each task's with its name."""
    phrases = {name: phrase(words_of_result(study)) for name, study in studies.items()}
    distinct = set(phrases.values())
    if len(distinct) == 1:
        return distinct.pop()
    return " and ".join(f"{text} for {name}" for name, text in phrases.items())


def gap_meaning(words: Words) -> str:
    return f"one minus {words.gap_meaning}" if words.is_ratio else words.gap_meaning


def about_tasks(studies: Mapping[str, StudyResult]) -> Iterator[str]:
    """For a caption: what each task's figures cover."""
    for name, study in studies.items():
        yield f"The task {name} has {scope.scored_rows(study)}."
        yield from scope.coverage(study)
        if setup := scope.setup(study.setup):
            yield f"{setup}."


def reductions(data: pd.DataFrame) -> str:
    reduced = data.groupby("task")["reduced"].first().dropna()
    return "".join(f" Reduced run of {task}: {how}." for task, how in reduced.items() if how)
