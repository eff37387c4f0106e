"""A task: features, classes and groups, split three ways."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ufate import storage
from ufate.checks import check_choice
from ufate.data.labels import Codes, Labels
from ufate.data.split import PARTS
from ufate.fairness.counts import Floats, count_table

PROTOCOLS = ("held-out", "in-sample")
IMAGE_COLUMN = "image"


@dataclass(frozen=True, eq=False)
class Task:
    features: pd.DataFrame
    y: Labels
    s: Labels
    parts: Codes
    positive: int | None

    @property
    def image_rows(self) -> np.ndarray:
        """An image task's one feature: each row's place in its dataset's archive."""
        return self.features[IMAGE_COLUMN].to_numpy()

    def rows(self, part: str) -> NDArray[np.bool_]:
        return self.parts == PARTS.index(part)

    def labels(self, part: str) -> tuple[Labels, Labels]:
        """The classes and the groups of one part's rows."""
        rows = self.rows(part)
        return Labels(self.y.codes[rows], self.y.names), Labels(self.s.codes[rows], self.s.names)

    def counts(self, predicted: Codes, part: str) -> Floats:
        """One part's table of counts, from a prediction for every row."""
        y, s = self.labels(part)
        return count_table(y.codes, s.codes, predicted[self.rows(part)], len(y.names), len(s.names))

    def fitting_rows(self, protocol: str) -> NDArray[np.bool_]:
        """Both protocols score the test rows; `in-sample` has also been trained on them."""
        check_choice("protocol", protocol, PROTOCOLS)
        return self.rows("train") | (protocol == "in-sample")

    def save(self, path: Path, provenance: storage.Header) -> None:
        table = self.features.add_prefix("x:").assign(
            y=self.y.codes, s=self.s.codes, part=self.parts
        )
        header = {
            "classes": self.y.names,
            "groups": self.s.names,
            "positive": self.positive,
            # Parquet forgets that a column of numbers was categorical.
            "categorical": self.features.select_dtypes("category").columns.tolist(),
        }
        storage.write_table(path, table, header | provenance)

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = storage.read_table(path)
        y, s, parts = (table.pop(name).to_numpy() for name in ("y", "s", "part"))
        features = table.rename(columns=lambda name: name.removeprefix("x:"))
        groups = [tuple(name) if isinstance(name, list) else name for name in header["groups"]]
        return cls(
            features.astype(dict.fromkeys(header["categorical"], "category")),
            Labels(y, tuple(header["classes"])),
            Labels(s, tuple(groups)),
            parts,
            header["positive"],
        )
