"""The table n[y, s, ŷ] of counts, from which every accuracy and rate follows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array, eye_array, kron
from scipy.special import ndtri, stdtrit

from ufate.metrics.errors import Errors
from ufate.metrics.intervals import ALPHA, Floats, Interval, Rates
from ufate.metrics.labels import Codes, Labels


class Clustering(NamedTuple):
    """The rows that share a cluster, a class and a group make a block. It is found once for a
    task, and then any classifier's table of each cluster takes one pass over the rows."""

    block_of: Codes  # each row
    cell_of: Codes  # each block
    starts: Codes  # each cluster's first block, and last their number

    @classmethod
    def of(cls, y: Labels, s: Labels, clusters: Codes) -> Self:
        n_cells = len(y.names) * len(s.names)
        keys = n_cells * clusters.astype(np.int64) + _cells(y, s)
        blocks, block_of = np.unique(keys, return_inverse=True)
        owners, cell_of = np.divmod(blocks, n_cells)
        return cls(block_of, cell_of, np.searchsorted(owners, np.arange(owners[-1] + 2)))

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(block_of=self.block_of[rows])


@dataclass(frozen=True, eq=False)
class Counts:
    """The weights give the estimates. The rows, and how they cluster, give their precision."""

    table: Floats  # [class, group, decision]: the weight of the rows
    rows: Floats  # [class, group]: their number
    by_cluster: Any = None  # the table of each cluster, a sparse row each, unless rows are alike
    squares: Floats | None = None  # as `table`, of the squared weights, if there are weights
    levels: Floats | None = None  # of numeric predictions: the least that each decision stands for
    errors: Errors | None = None  # likewise, since classes and levels don't give them

    @classmethod
    def of(
        cls,
        y: Labels,
        s: Labels,
        decisions: np.ndarray,
        weights: Floats | None = None,
        clustering: Clustering | None = None,
        n_levels: int | None = None,
    ) -> Self:
        """`decisions` holds a code for each row, of a class or of one of so many levels, or the
        probabilities [row, decision]."""
        width = decisions.shape[1] if decisions.ndim > 1 else n_levels or len(y.names)
        shape = len(y.names), len(s.names), width
        cells, n_cells = _cells(y, s), len(y.names) * len(s.names)
        if weights is None and clustering is None and decisions.ndim == 1:
            return cls.plain(_summed(cells, n_cells, decisions, width).reshape(shape))
        counted = cells if weights is None else cells[weights > 0]
        rows = np.bincount(counted, minlength=n_cells).reshape(shape[:2]).astype(np.float64)
        if weights is None and clustering is None:
            return cls(_summed(cells, n_cells, decisions, width).reshape(shape), rows)
        block_of, cell_of, starts = clustering or (np.arange(len(y)), cells, np.arange(len(y) + 1))
        blocks = _summed(block_of, len(cell_of), decisions, width, weights)
        entries = width * cell_of[:, None] + np.arange(width)
        size = len(starts) - 1, n_cells * width
        by_cluster = csr_array((blocks.ravel(), entries.ravel(), width * starts), size)
        by_cluster.eliminate_zeros()
        squares = None
        if weights is not None:
            squares = _summed(cells, n_cells, decisions, width, weights**2).reshape(shape)
        return cls(by_cluster.sum(axis=0).reshape(shape), rows, by_cluster, squares)

    @classmethod
    def plain(cls, table: Floats) -> Self:
        """Of independent rows of weight 1."""
        return cls(table, table.sum(axis=2))

    @property
    def without_design(self) -> "Counts":
        """For the estimates alone, which are then far quicker to find."""
        return Counts(self.table, self.rows, levels=self.levels)

    def moved(self, change: Floats) -> "Counts":
        """With some of each cell's weight moved between decisions, and the same precision."""
        table, totals = (self.table + change).clip(0), self.table.sum(axis=2, keepdims=True)
        return replace(self, table=table * totals / table.sum(axis=2, keepdims=True).clip(1e-100))

    def merged(self, members: np.ndarray) -> "Counts":
        """Of groups that each hold the marked ones of these, [new group, group]."""
        if members.shape[0] == members.shape[1] and (members == np.eye(len(members))).all():
            return self
        by_cluster, (classes, _, decisions) = self.by_cluster, map(eye_array, self.table.shape)
        if by_cluster is not None:
            by_cluster = by_cluster @ kron(classes, kron(csr_array(members.T * 1.0), decisions))
        squares = None if self.squares is None else members @ self.squares
        return Counts(members @ self.table, self.rows @ members.T, by_cluster, squares, self.levels)

    @property
    def accuracy(self) -> float:
        if self.errors:
            return np.nan
        return float(np.einsum("ysy->", self.table) / self.table.sum())

    def mean(self, payoffs: Floats) -> float:
        """Of a row's payoff, [class, decision]."""
        return float(np.einsum("ysd,yd->", self.table, payoffs) / self.table.sum())

    def mean_interval(self, payoffs: Floats) -> Interval:
        mean, total = self.mean(payoffs), self.table.sum()
        deviations = np.broadcast_to(payoffs[:, None] - mean, self.table.shape).ravel()
        units, squares = self.rows.sum(), (plain := self.table.ravel() @ deviations**2)
        if self.by_cluster is not None:
            units = np.count_nonzero(self.by_cluster.sum(axis=1))
            squares = np.sum((self.by_cluster @ deviations) ** 2)
        if self.squares is not None:  # as in `shares`
            kish = total**2 / self.squares.sum()
            units, squares = min(units, kish), max(squares, plain * total / kish)
        quantile = -stdtrit(max(units - 1, 1), ALPHA / 2)
        # As in Wilson's interval, a few more rows are taken to have met the far outcome.
        down, up = (
            quantile * np.sqrt(squares / total**2 + (quantile * (far - mean) / units) ** 2 / 2)
            for far in (payoffs.min(), payoffs.max())
        )
        return Interval(float(mean - down), float(mean + up))

    def accuracy_interval(self) -> Interval:
        right = np.eye(len(self.table), dtype=bool)
        low, high = self.shares(right, np.ones_like(right), by_group=False).bounds()
        return Interval(low.item(), high.item())

    def rates(self, stratum: np.ndarray, basis: Floats | None = None) -> Rates:
        """[group, rate], among the rows of the classes that `stratum` marks.

        The basis [decision, rate] says whether a decision counts toward a rate. By default each
        decision has its own.
        """
        counted = np.eye(self.table.shape[2]) if basis is None else basis
        if self.by_cluster is None:
            table = self.table[stratum].sum(axis=0)
            hits, sizes = np.broadcast_arrays(table @ counted, table.sum(axis=1, keepdims=True))
            return Rates(_divide(hits, sizes), sizes)
        if (key := (stratum.tobytes(), counted.tobytes())) not in self._known:
            among = np.outer(stratum, np.ones(len(counted), dtype=bool))
            self._known[key] = self._shares(among[:, :, None] * counted, among, by_group=True)
        return self._known[key]

    @cached_property
    def _known(self) -> dict[tuple[bytes, bytes], Rates]:
        """Each stratum's rates, which take several passes over the clusters."""
        return {}

    def shares(self, part: np.ndarray, whole: np.ndarray, *, by_group: bool = True) -> Rates:
        """Each group's share of `part` in `whole`, which both mark [class, decision]."""
        return Rates(*(each[:, 0] for each in self._shares(part[:, :, None], whole, by_group)))

    def _shares(self, parts: np.ndarray, whole: np.ndarray, by_group: bool) -> Rates:
        """[group, part], of the parts [class, decision, part]."""
        n_groups = self.table.shape[1]
        groups = np.eye(n_groups) if by_group else np.ones((1, n_groups))
        hits, total = (
            groups @ np.einsum("ysd,ydp->sp", self.table, each)
            for each in (parts, whole[:, :, None])
        )
        values = _divide(hits, total)
        if self.by_cluster is None:
            return Rates(values, np.broadcast_to(total, values.shape))

        def per_cluster(marked: np.ndarray) -> Any:
            """[cluster, group × part]"""
            y, s, d, part = np.nonzero(marked[:, None] * np.ones((n_groups, 1, 1)))
            columns = s * by_group * marked.shape[2] + part
            entries = np.ravel_multi_index((y, s, d), self.table.shape), columns
            shape = self.table.size, len(groups) * marked.shape[2]
            return self.by_cluster @ csr_array((np.ones(len(y)), entries), shape)

        # Korn and Graubard's effective size: that of a plain sample with the same variance.
        totals = per_cluster(whole[:, :, None])
        expected = totals @ csr_array(block_diag(*np.nan_to_num(values)))
        squares = (per_cluster(parts) - expected).power(2).sum(axis=0).reshape(values.shape)
        kish = _divide(total**2, totals.power(2).sum(axis=0)[:, None])
        varied = squares > 1e-12 * total**2 / np.maximum(kish, 1)
        sizes = np.where(varied, _divide(values * (1 - values) * total**2, squares), kish)
        rows = groups @ (whole.any(axis=1) @ self.rows)[:, None]
        if self.squares is not None:
            # That size is itself estimated, and far too high if a few rows hold most of the weight.
            own = groups @ np.einsum("ysd,yd->s", self.squares, whole)[:, None]
            rows = np.fmin(rows, _divide(total**2, own))
        freedom = np.maximum((totals > 0).sum(axis=0) - 1, 1)[:, None]
        sizes *= (ndtri(ALPHA / 2) / stdtrit(freedom, ALPHA / 2)) ** 2
        return Rates(values, np.minimum(sizes, rows))


def _cells(y: Labels, s: Labels) -> Codes:
    return len(s.names) * y.codes.astype(np.intp) + s.codes


def _summed(
    kinds: Codes, n_kinds: int, decisions: np.ndarray, width: int, weights: Floats | None = None
) -> Floats:
    """[kind, decision]: the weight of the rows."""
    if decisions.ndim == 1:
        flat = np.bincount(width * kinds + decisions, weights, n_kinds * width)
        return flat.reshape(n_kinds, width).astype(np.float64, copy=False)
    masses = (own if weights is None else own * weights for own in decisions.T)
    return np.column_stack([np.bincount(kinds, mass, n_kinds) for mass in masses])


def _divide(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)
