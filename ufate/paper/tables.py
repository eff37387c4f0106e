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

# Column → (heading, factor, format)
Columns = dict[str, tuple[str, float, str]]


class PaperTable(NamedTuple):
    data: pd.DataFrame  # for the CSV file: fractions
    shown: pd.DataFrame  # for Markdown and LaTeX: text, in per cent
    caption: str


def second_table(tasks: Mapping[str, Task], settings: Mapping[str, Any]) -> PaperTable:
    """`settings` has each task's dataset, rff_dim, protocol and reductions."""
    data = pd.DataFrame(
        {
            "task": name,
            **settings[name],
            "reduced": "" if (how := settings[name]["reduced"]) is None else with_subset(how, task),
            "r": len(task.target.labels) - 1,
            "training_rows": task.fitting_rows(settings[name]["protocol"]).sum(),
            "rows_besides_test": (~task.rows("test")).sum(),
            "test_rows": task.rows("test").sum(),
        }
        for name, task in tasks.items()
    )
    theirs = PUBLISHED_TABLE_2.set_index("dataset").add_prefix("published_")
    data = data.astype({"rff_dim": "Int64"}).join(theirs, on="dataset")
    # The paper's count leaves out the test rows, although it trains on them.
    data = data.rename(columns={"published_training_rows": "published_rows_besides_test"})
    columns: Columns = {
        "rff_dim": ("RFF dim.", 1, ",.0f"),
        "r": ("r", 1, ".0f"),
        "training_rows": ("Training rows", 1, ",.0f"),
        "rows_besides_test": ("Rows besides test", 1, ",.0f"),
        "test_rows": ("Test rows", 1, ",.0f"),
    }
    text = data[["task", "protocol"]].rename(columns=str.capitalize)
    caption = "Table 2. U-FaTE's settings and the rows of each task."
    if data["rff_dim"].isna().all():
        caption, text = "Table 2. The rows of each task.", text[["Task"]]
        del columns["rff_dim"], columns["r"]
    if data["published_r"].notna().any():
        caption += " Figures in brackets are published ones."
    numbers = numbers_of(data, columns).rename(columns=lambda name: columns[name][0])
    return PaperTable(data, text.join(numbers), caption + reductions(data))


def in_order(table: pd.DataFrame) -> pd.DataFrame:
    """The paper's order of the notions. A user's methods come first, and the limits last."""
    order = {"notion": ["eo", "eoo", "dp"], "method": [*table["method"], *reversed(STYLES)]}
    rank = {key: {value: i for i, value in enumerate(values)} for key, values in order.items()}
    ranks = pd.DataFrame({key: table[key].map(rank[key]) for key in rank})
    return table.loc[ranks.sort_values(list(rank)).index]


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

    def cell(row: Any, column: str, factor: float, form: str) -> Number:
        ours, spread, theirs = (
            factor * data.get(name, {}).get(row, math.nan)
            for name in (column, f"{column}_sd", f"published_{column}")
        )
        after = f" ± {spread:{form}}" * pd.notna(spread) + f" [{theirs:,g}]" * pd.notna(theirs)
        return Number("-" if pd.isna(ours) else f"{ours:{form}}".replace("-", "−"), after)

    found = {
        column: [cell(row, column, factor, form) for row in data.index]
        for column, (_, factor, form) in columns.items()
    }
    kept = {name: cells for name, cells in found.items() if set(cells) != {Number("-")}}
    return pd.DataFrame({name: pd.Series(cells, data.index) for name, cells in kept.items()})


def by_task(studies: Mapping[str, StudyResult], phrase: Callable[[Words], str]) -> str:
    """Where the tasks differ in it, each is named."""
    phrases = {name: phrase(words_of_result(study)) for name, study in studies.items()}
    if len(distinct := set(phrases.values())) == 1:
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
