"""Stored curves, and the rows of a user's table on which they were scored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ufate import storage
from ufate.checks import listing
from ufate.data.labels import Labels
from ufate.data.task import Task
from ufate.frontier.limits import Limits

FILES = ("task.parquet", "curves.csv", "costs.csv")


@dataclass(frozen=True, eq=False)
class Against:
    folder: Path
    task: Task
    curves: pd.DataFrame
    costs: pd.DataFrame

    @classmethod
    def read(cls, folder: Path) -> Self:
        if absent := [name for name in FILES if not (folder / name).exists()]:
            raise ValueError(
                f"{folder} lacks {listing(absent)}. --against takes the --out of `ufate tradeoff`, "
                "or a task's folder from the workflow."
            )
        task = Task.load(folder / "task.parquet")
        return cls(folder, task, **storage.read_csvs(folder, "curves", "costs"))

    @property
    def gap(self) -> str:
        return self.costs["gap"].iloc[0]

    @property
    def notions(self) -> list[str]:
        return list(self.costs["notion"].unique())

    def limits(self, notion: str) -> Limits:
        return Limits.of(self.curves, self.costs, notion)

    def check_measure(self, notions: list[str], gap: str, positive: int | None) -> None:
        if gap != self.gap:
            raise self._other(f"they use the gap {self.gap!r}, not {gap!r}")
        if absent := [notion for notion in notions if notion not in self.notions]:
            raise self._other(
                f"they have the notions {listing(self.notions)}, not {listing(absent)}"
            )
        if "eo" in notions and self.task.positive is not None and positive != self.task.positive:
            raise self._other(f"their positive class is {self.task.y.names[self.task.positive]!r}")

    def scored_rows(self, y: Labels, s: Labels) -> NDArray[np.bool_]:
        """The table has all of the task's rows, or just its test rows, in the same order."""
        for kind, ours, theirs in (("classes", y, self.task.y), ("groups", s, self.task.s)):
            if not set(ours.names) <= set(theirs.names):
                raise self._other(
                    f"their {kind} are {listing(theirs.names)}, not {listing(ours.names)}"
                )
        test = self.task.rows("test")
        if len(y) not in (len(test), test.sum()):
            raise self._other(
                f"they are of {len(test):,} rows, {test.sum():,} of them test rows, and this table "
                f"has {len(y):,}"
            )
        rows = np.ones(len(test), dtype=bool) if len(y) == len(test) else test
        differ = np.zeros(len(y), dtype=bool)
        for ours, theirs in ((y, self.task.y), (s, self.task.s)):
            codes = np.array([theirs.names.index(name) for name in ours.names])
            differ |= codes[ours.codes] != theirs.codes[rows]
        if differ.any():
            raise self._other(
                f"{differ.sum():,} rows have another class or group, as after sorting the table"
            )
        return test[rows]

    def _other(self, reason: str) -> ValueError:
        return ValueError(
            f"The curves in {self.folder} are of another task: {reason}. Run `ufate tradeoff` on "
            "this table, with the same options."
        )
