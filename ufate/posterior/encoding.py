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
from ufate.inputs.kinds import MAX_CATEGORIES, RARE
from ufate.metrics.labels import Codes

MAX_DEVIATIONS = 6  # outliers are clipped for the models that add their inputs up
MAX_COMMON_CATEGORIES = 1000  # each that is not rare keeps a code of its own, up to so many


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """Rows in ordinal coding. Their one-hot coding is formed only on demand."""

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
        widths = self.widths + [1] * numbers.shape[1]
        starts = np.cumsum([0, *widths], dtype=np.int32)
        columns = np.tile(starts[:-1], (n_rows, 1))
        columns[:, : self.n_categorical] += codes.clip(0).astype(np.int32)
        row_starts = np.arange(n_rows + 1, dtype=np.int32) * n_columns
        values = np.hstack([codes >= 0, numbers])  # an unseen category, −1, sets no column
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
        # Sorted by name, so that the order of a file's columns does not change the fit.
        table = _log_odds(table, probabilities).sort_index(axis=1, key=lambda names: names.map(str))
        encoder = TableEncoder.fit(table)
        codes = np.full(encoder.n_tokens, -1)
        widths = []
        for column in encoder(table)[0].T:
            sizes = np.bincount(column)
            seen = np.flatnonzero(sizes)
            n_common = np.sum(sizes >= RARE)
            max_codes = int(np.clip(n_common + 1, MAX_CATEGORIES, MAX_COMMON_CATEGORIES))
            common = np.sort(seen[np.argsort(-sizes[seen], kind="stable")[: max_codes - 1]])
            codes[seen] = len(common)  # the rest share the last code
            codes[common] = np.arange(len(common))
            widths.append(min(len(seen), max_codes))
        return cls(encoder, codes, widths, list(scores), probabilities)

    def without_rare_categories(self, fitted: pd.DataFrame, clusters: Codes | None) -> Self:
        """A category that is rare, or that only one cluster has, could name a person.

        Those, and any that share a code, become unseen.
        """
        tokens_of_rows = self.tokens(fitted)[0]
        kept = np.bincount(tokens_of_rows.ravel(), minlength=len(self.codes)) >= RARE
        if clusters is not None:
            for column in tokens_of_rows.T:
                n_clusters = pd.Series(clusters).groupby(column).nunique()
                kept[n_clusters.index[n_clusters == 1]] = False
        categories = {}
        first = 0  # a column's first token, which stands for no known category
        for name, known in self.tokens.categories.items():
            of_known = slice(first + 1, first + 1 + len(known))
            codes = self.codes[of_known] + 1  # since bincount takes no −1
            has_code_to_itself = np.bincount(codes)[codes] == 1
            kept[of_known] &= has_code_to_itself
            kept[first] = True
            categories[name] = list(compress(known, kept[of_known]))
            first = of_known.stop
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
