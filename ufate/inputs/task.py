"""A task: features, a target and groups, split three ways."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ufate import formats, storage
from ufate.checks import check_choice
from ufate.inputs.features import FeatureParser
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import PARTS
from ufate.inputs.target import Absent, Classes, Quantity, Target
from ufate.inputs.values import FileFormat
from ufate.metrics.counts import Clustering, Counts
from ufate.metrics.groups import Mask
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Codes, Labels
from ufate.metrics.probable import ProbableCounts, ProbableGroups

PROTOCOLS = ("held-out", "in-sample")
IMAGE_COLUMN = "image"


@dataclass(frozen=True)
class Origin:
    """Where a task's rows came from. It holds none of them."""

    title: str = ""
    inputs: Mapping[str, str] = field(default_factory=dict)  # each file's SHA-256
    n_rows: int | None = None  # of the table, with those that the task left out
    subset: str = ""  # if the table was only part of its dataset, how much
    indexes: Mapping[str, str] = field(default_factory=dict)  # digests of the caller's indexes
    columns: Sequence[Mapping[str, Any]] = ()  # each one's role, and how it was read
    notes: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Task:
    """`builder.make_task` makes one."""

    features: pd.DataFrame  # its index is each row's place in the table that it came from
    target: Target
    s: Labels
    parts: Codes
    spec: TaskSpec
    weights: Floats | None = None
    clusters: Codes | None = None  # rows that belong together, such as one person's
    probable_groups: ProbableGroups | None = None  # in an audit. `s` then has the likeliest groups
    parser: FeatureParser | None = None  # for new rows of a table. Images have none
    form: FileFormat = field(default_factory=FileFormat)  # of the file that it was read from
    # Excluded columns that are plainly a model's, so that a later audit can compare with them.
    predictions: pd.DataFrame | None = None
    origin: Origin = field(default_factory=Origin)
    provenance: storage.Header = field(default_factory=dict)  # for people, and never consulted

    def __len__(self) -> int:
        return len(self.s)

    @property
    def y(self) -> Labels:
        """For what takes only classes."""
        if not isinstance(self.target, Classes):
            raise ValueError("This needs a target of classes.")
        return self.target.y

    @property
    def outcomes(self) -> Classes | Quantity:
        """For what needs the truth."""
        if isinstance(self.target, Absent):
            raise ValueError("This needs the true outcomes: give --target, or y.")
        return self.target

    @property
    def has_outcomes(self) -> bool:
        return not isinstance(self.target, Absent)

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The outcomes' mean and variance, without the test rows if there are others."""
        rows = ~self.rows("test")
        if not rows.any():
            rows = self.rows("all")
        values = self.outcomes.values[rows]
        weights = None if self.weights is None else self.weights[rows]
        mean = np.average(values, weights=weights)
        return float(mean), float(np.average((values - mean) ** 2, weights=weights))

    @property
    def sensitive_columns(self) -> list[str]:
        return ["probable group"] if self.probable_groups else self.spec.roles["sensitive"]

    @property
    def image_rows(self) -> np.ndarray:
        """An image task's one feature: each row's place in its dataset's archive."""
        return self.features[IMAGE_COLUMN].to_numpy()

    def with_origin(self, **fields: Any) -> Self:
        return replace(self, origin=replace(self.origin, **fields))

    def of_groups(self, names: Sequence[Any]) -> Self:
        """Only their rows."""
        for name in names:
            check_choice("Each group to study", name, self.s.names)
        codes = sorted({self.s.names.index(name) for name in names})
        if len(codes) < 2:
            raise ValueError("Two groups are needed to compare.")
        task = self.take(np.flatnonzero(np.isin(self.s.codes, codes)))
        kept = tuple(self.s.names[code] for code in codes)
        return replace(task, s=Labels(np.searchsorted(codes, task.s.codes), kept))

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these places."""
        return replace(
            self,
            features=self.features.iloc[rows],
            target=self.target.take(rows),
            s=self.s.take(rows),
            parts=self.parts[rows],
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
            predictions=None if self.predictions is None else self.predictions.iloc[rows],
        )

    def rows(self, part: str) -> Mask:
        """Of one part, or `all`."""
        if part == "all":
            return np.full(len(self), True)
        return self.parts == PARTS.index(part)

    @property
    def scoring_part(self) -> str:
        """Where other models are scored: on the test rows, or on all if there are none."""
        return "test" if self.rows("test").any() else "all"

    def rows_in(self, stratum: Mask) -> Mask:
        """Of the classes that it marks."""
        return stratum[self.target.counted_by.codes]

    def fitting_rows(self, protocol: str) -> Mask:
        """Both protocols score the test rows; `in-sample` has also been trained on them."""
        check_choice("protocol", protocol, PROTOCOLS)
        return self.rows("all" if protocol == "in-sample" else "train")

    def labels(self, part: str) -> tuple[Labels, Labels]:
        """The classes and the groups of one part's rows."""
        rows = self.rows(part)
        return self.y.take(rows), self.s.take(rows)

    def perfect(self, part: str | Mask) -> Counts:
        """The counts of a classifier that is always right, which give the size of each cell."""
        return self.counts(self.target.counted_by.codes, part)

    def counts(self, decisions: np.ndarray, part: str | Mask) -> Counts:
        """Of a part, or of the marked rows, from a decision or its probabilities for every row."""
        rows = self.rows(part) if isinstance(part, str) else part
        if not rows.all():
            decisions = decisions.T.compress(rows, -1).T  # which keeps the rows last in memory
        return self.counts_of(rows, decisions)

    def counts_of(self, rows: Mask, decisions: np.ndarray, n_levels: int | None = None) -> Counts:
        """From the decisions of the marked rows alone."""
        places: Any = slice(None) if rows.all() else np.flatnonzero(rows)  # faster than marks
        if self.probable_groups:
            return ProbableCounts.by(
                self.probable_groups.take(places),
                self.target.counted_by.take(places),
                decisions,
                n_levels or len(self.target.labels),
                None if self.weights is None else self.weights[places],
                None if self.clusters is None else self.clusters[places],
            )
        return Counts.of(
            self.target.counted_by.take(places),
            self.s.take(places),
            decisions,
            None if self.weights is None else self.weights[places],
            None if self._clustering is None else self._clustering.take(places),
            n_levels or len(self.target.labels),
        )

    @cached_property
    def _clustering(self) -> Clustering | None:
        if self.clusters is None:
            return None
        return Clustering.of(self.target.counted_by, self.s, self.clusters)

    def save(self, path: Path) -> None:
        header: storage.Header = {
            "groups": self.s.names,
            # Parquet forgets that a column of numbers was categorical.
            "categorical": self.features.select_dtypes("category").columns.tolist(),
            "spec": asdict(self.spec),
            "parser": None if self.parser is None else asdict(self.parser),
            "form": asdict(self.form),
            "origin": asdict(self.origin),
        }
        columns: dict[str, Any] = {}
        if isinstance(self.target, Classes):
            columns["y"] = self.target.y.codes
            header |= {"classes": self.target.labels, "positive": self.target.positive}
        else:
            columns["value"] = self.outcomes.values
        columns |= {"s": self.s.codes, "part": self.parts, "row": self.features.index}
        if self.weights is not None:
            columns["weight"] = self.weights
        if self.clusters is not None:
            columns["cluster"] = self.clusters
        table = self.features.add_prefix("x:").assign(**columns)
        if self.predictions is not None:
            table = table.join(self.predictions.add_prefix("p:"))
        storage.write_table(path, table, self.provenance | header)

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = formats.read_task(path)
        table = table.set_index("row").rename_axis(None)
        features, predictions = _prefixed(table, "x:"), _prefixed(table, "p:")
        columns = {name: table[name].to_numpy() for name in table.columns if ":" not in name}
        target: Target
        if "y" in columns:
            y = Labels(columns["y"], names_of(header.pop("classes")))
            target = Classes(y, header.pop("positive"))
        else:
            target = Quantity(columns["value"])
        parser = header.pop("parser")
        return cls(
            features=features.astype(dict.fromkeys(header.pop("categorical"), "category")),
            target=target,
            s=Labels(columns["s"], names_of(header.pop("groups"))),
            parts=columns["part"],
            spec=TaskSpec(**header.pop("spec")),
            weights=columns.get("weight"),
            clusters=columns.get("cluster"),
            parser=None if parser is None else FeatureParser(**parser),
            form=FileFormat(**header.pop("form")),
            predictions=predictions if predictions.shape[1] else None,
            origin=Origin(**header.pop("origin")),
            provenance=header,
        )


def _prefixed(table: pd.DataFrame, prefix: str) -> pd.DataFrame:
    columns = table.loc[:, table.columns.str.startswith(prefix)]
    return columns.rename(columns=lambda name: name.removeprefix(prefix))


def names_of(stored: list[Any]) -> tuple[Any, ...]:
    """JSON gives an intersection's name back as a list."""
    return tuple(tuple(name) if isinstance(name, list) else name for name in stored)
