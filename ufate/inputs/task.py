"""A task: features, classes and groups, split three ways."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ufate import storage
from ufate.checks import check_choice
from ufate.inputs.split import PARTS
from ufate.metrics.counts import Clustering, Counts
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Codes, Labels

PROTOCOLS = ("held-out", "in-sample")
IMAGE_COLUMN = "image"
# A quantity's posterior has two classes, this many standard deviations below and above its mean.
# Their probabilities are those that give the row's expected value.
QUANTITY_CLASSES, SPAN = ("low", "high"), 100


@dataclass(frozen=True, eq=False)
class Task:
    """`builder.make_task` makes one."""

    features: pd.DataFrame  # its index is each row's place in the table that it came from
    y: Labels
    s: Labels
    parts: Codes
    positive: int | None
    source: storage.Header = field(default_factory=dict)  # provenance, notes, `columns`, `scores`
    weights: Floats | None = None
    clusters: Codes | None = None  # rows that belong together, such as one person's
    values: Floats | None = None  # of a target that is a quantity. Every row has the first class

    def of_groups(self, names: Sequence[Any]) -> Self:
        """Only their rows."""
        for name in names:
            check_choice("Each group to study", name, self.s.names)
        if len(codes := sorted({self.s.names.index(name) for name in names})) < 2:
            raise ValueError("Two groups are needed to compare.")
        rows = np.isin(self.s.codes, codes)
        groups = Labels(
            np.searchsorted(codes, self.s.codes[rows]), tuple(self.s.names[c] for c in codes)
        )
        columns = ("features", "parts", "weights", "clusters", "values")
        some = {name: own[rows] for name in columns if (own := getattr(self, name)) is not None}
        return replace(self, **some, y=self.y.take(rows), s=groups)

    @property
    def outcomes(self) -> Floats:
        """The target as a number: a quantity, or 1 for the positive class and else 0."""
        return self.class_values[self.y.codes] if self.values is None else self.values

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The outcomes' mean and variance, without the test rows if there are others."""
        rows = ~self.rows("test") | self.rows("test").all()
        outcomes = self.outcomes[rows]
        weights = None if self.weights is None else self.weights[rows]
        mean = np.average(outcomes, weights=weights)
        return float(mean), float(np.average((outcomes - mean) ** 2, weights=weights))

    @property
    def class_values(self) -> Floats:
        if self.values is None:
            return np.eye(len(self.y.names))[self.positive]
        return self.moments[0] + np.array([-SPAN, SPAN]) * np.sqrt(self.moments[1])

    @cached_property
    def coarse_y(self) -> Labels:
        """For splitting and checking: the classes, or a quantity's halves."""
        if self.values is None:
            return self.y
        median = np.median(self.values)
        above = self.values > median if self.values.max() > median else self.values == median
        return Labels(above.astype(np.int8), self.y.names)

    @property
    def spec(self) -> storage.Header:
        """The fields of the `TaskSpec` that made it."""
        return self.source.get("settings", {}).get("spec", {})

    @property
    def has_outcomes(self) -> bool:
        """Without them the classes are the decisions' labels, and every row has the first."""
        return self.spec.get("target", "") is not None

    @property
    def sensitive_columns(self) -> list[str]:
        named = [entry["column"] for entry in self.spec.get("sensitive", ())]
        n_columns = len(first) if isinstance(first := self.s.names[0], tuple) else 1
        # From Python, format 2 recorded one name for all the columns.
        numbered = [f"sensitive_features {place + 1}" for place in range(n_columns)]
        return named if len(named) == n_columns else numbered

    def with_features(self, matrix: np.ndarray, prefix: str = "feature ") -> Self:
        """An image task, as a table of its rows' embeddings."""
        return replace(self, features=pd.DataFrame(matrix).add_prefix(prefix), source={})

    def with_source(self, source: storage.Header) -> Self:
        return replace(self, source=self.source | source)

    @property
    def image_rows(self) -> np.ndarray:
        """An image task's one feature: each row's place in its dataset's archive."""
        return self.features[IMAGE_COLUMN].to_numpy()

    def rows(self, part: str) -> NDArray[np.bool_]:
        """Of one part, or `all`."""
        return np.full(len(self.y), True) if part == "all" else self.parts == PARTS.index(part)

    def labels(self, part: str) -> tuple[Labels, Labels]:
        """The classes and the groups of one part's rows."""
        rows = self.rows(part)
        return self.y.take(rows), self.s.take(rows)

    def counts(self, decisions: np.ndarray, part: str | np.ndarray) -> Counts:
        """Of a part, or of the marked rows, from a decision or its probabilities for every row."""
        rows = self.rows(part) if isinstance(part, str) else part
        return self.counts_of(rows, decisions if rows.all() else decisions.T.compress(rows, -1).T)

    def counts_of(
        self, rows: np.ndarray, decisions: np.ndarray, n_levels: int | None = None
    ) -> Counts:
        """From the decisions of the marked rows alone."""
        places: Any = slice(None) if rows.all() else np.flatnonzero(rows)  # faster than marks
        weights = None if self.weights is None else self.weights[places]
        clustering = self._clustering and self._clustering.take(places)
        y, s = self.y.take(places), self.s.take(places)
        return Counts.of(y, s, decisions, weights, clustering, n_levels)

    @cached_property
    def _clustering(self) -> Clustering | None:
        return None if self.clusters is None else Clustering.of(self.y, self.s, self.clusters)

    def fitting_rows(self, protocol: str) -> NDArray[np.bool_]:
        """Both protocols score the test rows; `in-sample` has also been trained on them."""
        check_choice("protocol", protocol, PROTOCOLS)
        return self.rows("train") | (protocol == "in-sample")

    @property
    def header(self) -> storage.Header:
        return self.source | {
            "classes": self.y.names,
            "groups": self.s.names,
            "positive": self.positive,
            # Parquet forgets that a column of numbers was categorical.
            "categorical": self.features.select_dtypes("category").columns.tolist(),
        }

    def save(self, path: Path, provenance: storage.Header | None = None) -> None:
        own: dict[str, Any] = {"y": self.y.codes, "s": self.s.codes, "part": self.parts}
        own |= {"row": self.features.index, "weight": self.weights, "cluster": self.clusters}
        own["value"] = self.values
        present = {name: column for name, column in own.items() if column is not None}
        table = self.features.add_prefix("x:").assign(**present)
        storage.write_table(path, table, self.header | (provenance or {}))

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = storage.read_table(path)
        y, s, parts = (table.pop(name).to_numpy() for name in ("y", "s", "part"))
        optional = ("weight", "cluster", "value")
        design = [table.pop(name).to_numpy() if name in table else None for name in optional]
        if "row" in table:  # format 1 has none
            table = table.set_index("row").rename_axis(None)
        features = table.rename(columns=lambda name: name.removeprefix("x:"))
        return cls(
            features.astype(dict.fromkeys(header.pop("categorical"), "category")),
            Labels(y, names_of(header.pop("classes"))),
            Labels(s, names_of(header.pop("groups"))),
            parts,
            header.pop("positive"),
            header,
            *design,
        )


def names_of(stored: list[Any]) -> tuple[Any, ...]:
    """JSON gives an intersection's name back as a list."""
    return tuple(tuple(name) if isinstance(name, list) else name for name in stored)
