"""A task's features as the base learners take them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import logit

from ufate.inputs.encoder import TableEncoder
from ufate.inputs.features import MAX_CATEGORIES, RARE

MAX_DEVIATIONS = 6  # outliers are clipped for the models that add their inputs up
COMMON, MAX_COMMON_CATEGORIES = 30, 1000  # a category with that many rows keeps a code of its own


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """A column for each category is formed only on demand, and only for these rows."""

    ordinal: np.ndarray  # the codes of the categorical columns, and then the numbers
    widths: list[int]  # each categorical column's number of codes
    scores: list[int]  # the columns of `one_hot` that hold the user's own model's scores

    def __len__(self) -> int:
        return len(self.ordinal)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, ordinal=self.ordinal[rows])

    @property
    def n_categorical(self) -> int:
        return len(self.widths)

    @property
    def width(self) -> int:
        """Of `one_hot`."""
        return sum(self.widths) + self.ordinal.shape[1] - self.n_categorical

    @cached_property
    def one_hot(self) -> Any:
        """A sparse matrix, unless every column is a number."""
        n_rows, n_columns = self.ordinal.shape
        codes, numbers = np.hsplit(self.ordinal, [self.n_categorical])
        numbers = numbers.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        if not self.widths:
            return numbers
        starts = np.cumsum([0, *self.widths, *[1] * numbers.shape[1]], dtype=np.int32)
        columns = np.tile(starts[:-1], (n_rows, 1))
        columns[:, : self.n_categorical] += codes.clip(0).astype(np.int32)
        row_starts = np.arange(n_rows + 1, dtype=np.int32) * n_columns
        values = np.hstack([codes >= 0, numbers])
        return csr_array((values.ravel(), columns.ravel(), row_starts), (n_rows, self.width))


@dataclass(frozen=True, eq=False)
class RowEncoder:
    tokens: TableEncoder
    codes: np.ndarray  # each token's code within its column, or −1 if no fitted row had it
    widths: list[int]  # each categorical column's number of codes
    scores: list[str]  # the columns that hold the user's own model's scores
    probabilities: list[str]  # those of them that run from 0 to 1, and are read as log odds

    @classmethod
    def fit(cls, table: pd.DataFrame, scores: Sequence[str] = ()) -> Self:
        for name in scores:
            if table[name].dtype.kind not in "iuf" or table[name].isna().any():
                raise ValueError(f"The scores {name!r} must be a number in every row.")
        probabilities = [name for name in scores if table[name].between(0, 1).all()]
        # By name, so that the order of a file's columns does not change the models' luck.
        table = _log_odds(table, probabilities).sort_index(axis=1, key=lambda names: names.map(str))
        encoder = TableEncoder.fit(table)
        codes, widths = np.full(encoder.n_tokens, -1), []
        for column in encoder(table)[0].T:
            seen = np.flatnonzero(times := np.bincount(column))
            most = int(np.clip(np.sum(times >= COMMON) + 1, MAX_CATEGORIES, MAX_COMMON_CATEGORIES))
            common = np.sort(seen[np.argsort(-times[seen], kind="stable")[: most - 1]])
            codes[seen] = len(common)
            codes[common] = np.arange(len(common))
            widths.append(min(len(seen), most))
        return cls(encoder, codes, widths, list(scores), probabilities)

    def without_rare_categories(self, fitted: pd.DataFrame) -> Self:
        """Those could name people. Like those that share a code, they now count as unseen."""
        kept = np.bincount(self.tokens(fitted)[0].ravel(), minlength=len(self.codes)) >= RARE
        categories, first = {}, 0
        for name, known in self.tokens.categories.items():
            own = slice(first + 1, first + 1 + len(known))
            kept[own] &= np.bincount(self.codes[own] + 1)[self.codes[own] + 1] == 1
            categories[name], kept[first] = list(compress(known, kept[own])), True
            first = own.stop
        tokens = replace(self.tokens, categories=categories)
        return replace(self, tokens=tokens, codes=self.codes[kept])

    def __call__(self, table: pd.DataFrame) -> EncodedRows:
        tokens, numbers = self.tokens(_log_odds(table, self.probabilities))
        scores = [sum(self.widths) + list(self.tokens.scales).index(name) for name in self.scores]
        ordinal = np.hstack([self.codes.astype(np.float32)[tokens], numbers])
        return EncodedRows(ordinal, self.widths, scores)


def _log_odds(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    odds = {name: logit(table[name].clip(1e-4, 1 - 1e-4)) for name in names if name in table}
    return table.assign(**odds) if odds else table
