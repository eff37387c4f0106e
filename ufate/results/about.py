"""What a study or an audit says of how it came about. None of it holds a row."""

from typing import NamedTuple, Self

import pandas as pd

from ufate import storage
from ufate.inputs.task import Origin, Task


class Subject(NamedTuple):
    """The task that a result is about."""

    target: str | None  # the column's name
    features: list[str]
    is_table: bool
    decides_new_rows: bool  # or new images, so that its classifiers can be exported
    origin: Origin
    provenance: storage.Header

    @classmethod
    def of(cls, task: Task) -> Self:
        features, is_table = list(task.features.columns), task.parser is not None
        return cls(task.spec.target, features, is_table, is_table, task.origin, task.provenance)


class Sampling(NamedTuple):
    """What a reader must know of the rows behind a result."""

    weighted: bool
    clustered: bool
    subsampled: bool = False  # there were so many that each model saw only some

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(weighted=task.weights is not None, clustered=task.clusters is not None)


class Setup(NamedTuple):
    """How the workflow ran a study."""

    summary: str = ""
    reduced: str | None = None  # how it is smaller than the paper's. None outside the workflow

    def marked(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        if self.reduced is None:
            return tables
        return {name: table.assign(reduced=self.reduced) for name, table in tables.items()}
