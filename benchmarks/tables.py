"""The benchmarks' real tables as tasks. Only census comes with the project."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ufate.api.fitting import fit_arrays
from ufate.data import census
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.posterior.crossfit import FitSettings

INCOME_CODES = ("POBP", "OCCP", "RELP", "COW", "MAR")
WOMEN = ("A92", "A95")  # in German credit's column of sex and marital status
MAX_TEST_ROWS = 40_000


class Contest(NamedTuple):
    """Some of a task's rows to learn from, and others on which every rival is scored."""

    task: Task
    train: np.ndarray
    test: np.ndarray

    @classmethod
    def of(cls, task: Task, rows: int, split: int) -> Self:
        order = np.random.default_rng(split).permutation(len(task))
        return cls(task, order[:rows], order[rows : rows + MAX_TEST_ROWS])

    @property
    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self.task.features.iloc[self.train], self.task.features.iloc[self.test]

    def counts(self, proba: np.ndarray) -> Counts:
        return Counts.of(self.task.y.take(self.test), self.task.s.take(self.test), proba)

    def frontier(self, notions: list[str]) -> Frontier:
        """Ours, on one thread and as with `--test-rows 0`."""
        y, s = (labels.codes[self.train] for labels in (self.task.y, self.task.s))
        unused: dict[str, Any] = dict.fromkeys(["pos_label", "groups", "sample_weight", "clusters"])
        options, settings = Options(notions=notions), FitSettings(n_jobs=1)
        x, _ = self.tables
        return fit_arrays(x, y, s, options, settings, (), scores=None, test_rows=0, **unused)


def load(name: str, path: Path | None, split: int, rows: int | None = None) -> Task:
    """With `rows`, each split is of another sample of that size."""
    table, spec = _table(name, path)
    if rows:
        table = table.sample(rows, random_state=split, ignore_index=True)
    text = table.select_dtypes(["string", "object"]).columns
    table = table.astype(dict.fromkeys(text, "category"))
    return make_task(table, spec, Split(seed=split))


def _table(name: str, path: Any) -> tuple[pd.DataFrame, TaskSpec]:
    if name == "census":
        bands = [{"column": "AGEP", "bins": [25, 45, 65]}]
        return census.load(), TaskSpec(target="employed", sensitive=bands, sensitive_as_input=True)
    if name == "income":
        spec = TaskSpec(
            target="high_income", sensitive=[{"column": "RAC1P"}], categorical=INCOME_CODES
        )
        return _two_and_the_rest(pd.read_parquet(path), "RAC1P"), spec
    table = pd.read_csv(path)
    if name == "german":
        women = table.pop("personal_status_sex").isin(WOMEN)
        table = table.assign(women=women * 1, good=(table.pop("credit_risk") == 1) * 1)
        return table, TaskSpec(target="good", sensitive=[{"column": "women"}])
    if name == "nhanes":
        # The age at diagnosis gives the target away, and the peers take no survey design.
        unused = ["DiabetesAge", "WTMEC2YR", "SDMVSTRA", "SDMVPSU"]
        spec = TaskSpec(target="Diabetes", sensitive=[{"column": "Race1"}], exclude=unused)
        return _two_and_the_rest(table, "Race1"), spec
    table = table.drop(columns="split", errors="ignore")
    table["income"] = table["income"].str.startswith(">")
    return table, TaskSpec(target="income", sensitive=[{"column": name.removeprefix("adult-")}])


def _two_and_the_rest(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """With more groups to infer, OxonFair searches 24 million thresholds for each notion."""
    groups = table[name].astype(str)
    return table.assign(
        **{name: groups.where(groups.isin(groups.value_counts().index[:2]), "rest")}
    )
