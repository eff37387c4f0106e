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
        weights, clusters = (None if c is None else c[rows] for c in (self.weights, self.clusters))
        some = {"features": self.features[rows], "y": self.y.take(rows), "parts": self.parts[rows]}
        return replace(self, **some, s=groups, weights=weights, clusters=clusters)  # type: ignore[arg-type]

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

    def counts_of(self, rows: np.ndarray, decisions: np.ndarray) -> Counts:
        """From the decisions of the marked rows alone."""
        places: Any = slice(None) if rows.all() else np.flatnonzero(rows)  # faster than marks
        weights = None if self.weights is None else self.weights[places]
        clustering = self._clustering and self._clustering.take(places)
        return Counts.of(self.y.take(places), self.s.take(places), decisions, weights, clustering)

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
        present = {name: column for name, column in own.items() if column is not None}
        table = self.features.add_prefix("x:").assign(**present)
        storage.write_table(path, table, self.header | (provenance or {}))

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = storage.read_table(path)
        y, s, parts = (table.pop(name).to_numpy() for name in ("y", "s", "part"))
        design = [table.pop(n).to_numpy() if n in table else None for n in ("weight", "cluster")]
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
