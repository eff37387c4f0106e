"""A task: features, classes and groups, split three ways."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ufate.core import storage
from ufate.core.checks import check_choice, check_lengths, check_whole
from ufate.core.counts import Counts
from ufate.core.labels import (
    Codes,
    Labels,
    as_frame,
    encode_classes,
    encode_groups,
    positive_class,
    warn_if_reordered,
)
from ufate.core.split import PARTS, hold_out

PROTOCOLS = ("held-out", "in-sample")
IMAGE_COLUMN = "image"


@dataclass(frozen=True, eq=False)
class Task:
    features: pd.DataFrame  # its index is each row's place in the table that it came from
    y: Labels
    s: Labels
    parts: Codes
    positive: int | None
    source: storage.Header = field(default_factory=dict)  # provenance, notes and `columns`

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        s: Any,
        pos_label: Any,
        test_rows: Any,
        seed: int,
        validation: float = 0,
    ) -> Self:
        """From a Python caller's inputs."""
        check_whole(0, seed=seed)
        table, classes, groups = as_frame(X, "X"), encode_classes(y), encode_groups(s)
        check_lengths(X=table, y=classes, sensitive_features=groups)
        warn_if_reordered(X, y, s)
        parts = hold_out(classes, groups, test_rows, seed, validation)
        return cls(table, classes, groups, parts, positive_class(classes.names, pos_label))

    @property
    def image_rows(self) -> np.ndarray:
        """An image task's one feature: each row's place in its dataset's archive."""
        return self.features[IMAGE_COLUMN].to_numpy()

    def rows(self, part: str) -> NDArray[np.bool_]:
        """Of one part, or `all`."""
        return (
            np.ones(len(self.y), dtype=bool) if part == "all" else self.parts == PARTS.index(part)
        )

    def labels(self, part: str) -> tuple[Labels, Labels]:
        """The classes and the groups of one part's rows."""
        rows = self.rows(part)
        return self.y.take(rows), self.s.take(rows)

    def counts(self, decisions: np.ndarray, part: str | np.ndarray) -> Counts:
        """Of a part, or of the marked rows, from a decision or its chances for every row."""
        rows = self.rows(part) if isinstance(part, str) else part
        return Counts.of(self.y.take(rows), self.s.take(rows), decisions[rows])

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
        own: dict[str, Any] = {
            "y": self.y.codes,
            "s": self.s.codes,
            "part": self.parts,
            "row": self.features.index,
        }
        table = self.features.add_prefix("x:").assign(**own)
        storage.write_table(path, table, self.header | (provenance or {}))

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = storage.read_table(path)
        y, s, parts = (table.pop(name).to_numpy() for name in ("y", "s", "part"))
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
        )


def names_of(stored: list[Any]) -> tuple[Any, ...]:
    """JSON gives an intersection's name back as a list."""
    return tuple(tuple(name) if isinstance(name, list) else name for name in stored)
