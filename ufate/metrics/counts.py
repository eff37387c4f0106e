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
    """The rows that share a cluster, a class and a group make a block.

    The blocks are found once for a task. Counting a classifier's decisions in each cluster then
    takes one pass over the rows.
    """

    block_of: Codes  # each row's block
    cell_of: Codes  # each block's (class, group) cell
    starts: Codes  # each cluster's first block, and at the end the number of blocks

    @classmethod
    def of(cls, y: Labels, s: Labels, clusters: Codes) -> Self:
        n_cells = len(y.names) * len(s.names)
        keys = n_cells * clusters.astype(np.int64) + _cells(y, s)
        blocks, block_of = np.unique(keys, return_inverse=True)
        cluster_of, cell_of = np.divmod(blocks, n_cells)
        n_clusters = cluster_of[-1] + 1
        return cls(block_of, cell_of, np.searchsorted(cluster_of, np.arange(n_clusters + 1)))

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(block_of=self.block_of[rows])


@dataclass(frozen=True, eq=False)
class Counts:
    """The weights give the estimates. The rows, and how they cluster, give their precision."""

    table: Floats  # [class, group, decision]: the weight of the rows
    rows: Floats  # [class, group]: their number
    by_cluster: Any = None  # each cluster's table as a sparse row, if there are weights or clusters
    squares: Floats | None = None  # as `table`, of the squared weights, if there are weights
    levels: Floats | None = None  # of numeric predictions: the least that each decision stands for
    errors: Errors | None = None  # of numeric predictions, since the table doesn't give them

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
        """`decisions` holds each row's code, of a class or of one of `n_levels` levels, or else
        the probabilities [row, decision]."""
        if decisions.ndim > 1:
            n_decisions = decisions.shape[1]
        elif n_levels:
            n_decisions = n_levels
        else:
            n_decisions = len(y.names)
        shape = (len(y.names), len(s.names), n_decisions)
        n_cells = len(y.names) * len(s.names)
        cells = _cells(y, s)

        def table_of(row_weights: Floats | None) -> Floats:
            return _summed(cells, n_cells, decisions, n_decisions, row_weights).reshape(shape)

        has_design = weights is not None or clustering is not None
        if not has_design and decisions.ndim == 1:
            return cls.plain(table_of(None))
        counted = cells if weights is None else cells[weights > 0]
        rows = np.bincount(counted, minlength=n_cells).reshape(shape[:2]).astype(np.float64)
        if not has_design:
            return cls(table_of(None), rows)

        if clustering is None:  # each row is a cluster
            clustering = Clustering(np.arange(len(y)), cells, np.arange(len(y) + 1))
        by_cluster = _cluster_tables(clustering, n_cells, decisions, n_decisions, weights)
        squares = None if weights is None else table_of(weights**2)
        return cls(
            table=by_cluster.sum(axis=0).reshape(shape),
            rows=rows,
            by_cluster=by_cluster,
            squares=squares,
        )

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
        totals = self.table.sum(axis=2, keepdims=True)
        table = (self.table + change).clip(0)
        return replace(self, table=table * totals / table.sum(axis=2, keepdims=True).clip(1e-100))

    def merged(self, members: np.ndarray) -> "Counts":
        """The counts of new groups, each the union of the groups that [new group, group] marks."""
        if members.shape[0] == members.shape[1] and (members == np.eye(len(members))).all():
            return self
        by_cluster = self.by_cluster
        if by_cluster is not None:
            n_classes, _, n_decisions = self.table.shape
            merging = csr_array(members.T.astype(np.float64))
            within_class = kron(merging, eye_array(n_decisions))
            by_cluster = by_cluster @ kron(eye_array(n_classes), within_class)
        return Counts(
            table=members @ self.table,
            rows=self.rows @ members.T,
            by_cluster=by_cluster,
            squares=None if self.squares is None else members @ self.squares,
            levels=self.levels,
        )

    @property
    def accuracy(self) -> float:
        if self.errors:
            return np.nan
        return float(np.einsum("ysy->", self.table) / self.table.sum())

    def mean(self, payoffs: Floats) -> float:
        """The mean over the rows of the payoffs [class, decision]."""
        return float(np.einsum("ysd,yd->", self.table, payoffs) / self.table.sum())

    def mean_interval(self, payoffs: Floats) -> Interval:
        mean = self.mean(payoffs)
        total = self.table.sum()
        deviations = np.broadcast_to(payoffs[:, None] - mean, self.table.shape).ravel()
        row_squares = self.table.ravel() @ deviations**2
        if self.by_cluster is None:
            n_units = self.rows.sum()
            squares = row_squares
        else:
            n_units = np.count_nonzero(self.by_cluster.sum(axis=1))
            squares = np.sum((self.by_cluster @ deviations) ** 2)
        if self.squares is not None:
            # The sample's own variance is far too low if a few rows hold most of the weight.
            kish = total**2 / self.squares.sum()
            n_units = min(n_units, kish)
            squares = max(squares, row_squares * total / kish)
        quantile = -stdtrit(max(n_units - 1, 1), ALPHA / 2)

        def margin(extreme: float) -> float:
            """As in Wilson's interval, a few more rows are taken to have had this payoff."""
            added = (quantile * (extreme - mean) / n_units) ** 2 / 2
            return quantile * np.sqrt(squares / total**2 + added)

        return Interval(float(mean - margin(payoffs.min())), float(mean + margin(payoffs.max())))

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
        key = (stratum.tobytes(), counted.tobytes())
        if key not in self._known:
            among = np.outer(stratum, np.ones(len(counted), dtype=bool))
            self._known[key] = self._shares(among[:, :, None] * counted, among, by_group=True)
        return self._known[key]

    @cached_property
    def _known(self) -> dict[tuple[bytes, bytes], Rates]:
        """A cache of each stratum's rates, which take several passes over the clusters."""
        return {}

    def shares(self, part: np.ndarray, whole: np.ndarray, *, by_group: bool = True) -> Rates:
        """Each group's share of `part` in `whole`, which both mark [class, decision]."""
        shares = self._shares(part[:, :, None], whole, by_group)
        return Rates(shares.values[:, 0], shares.sizes[:, 0])

    def _shares(self, parts: np.ndarray, whole: np.ndarray, by_group: bool) -> Rates:
        """[group, part], of the parts [class, decision, part]."""
        n_groups = self.table.shape[1]
        groups = np.eye(n_groups) if by_group else np.ones((1, n_groups))
        hits = groups @ np.einsum("ysd,ydp->sp", self.table, parts)
        total = groups @ np.einsum("ysd,ydp->sp", self.table, whole[:, :, None])
        values = _divide(hits, total)
        if self.by_cluster is None:
            return Rates(values, np.broadcast_to(total, values.shape))

        # Korn and Graubard's effective size: that of a simple random sample with the same variance.
        cluster_totals = self._per_cluster(whole[:, :, None], by_group)
        expected = cluster_totals @ csr_array(block_diag(*np.nan_to_num(values)))
        residuals = self._per_cluster(parts, by_group) - expected
        squares = residuals.power(2).sum(axis=0).reshape(values.shape)
        kish = _divide(total**2, cluster_totals.power(2).sum(axis=0)[:, None])
        has_variance = squares > 1e-12 * total**2 / np.maximum(kish, 1)
        sizes = np.where(has_variance, _divide(values * (1 - values) * total**2, squares), kish)
        freedom = np.maximum((cluster_totals > 0).sum(axis=0) - 1, 1)[:, None]
        sizes *= (ndtri(ALPHA / 2) / stdtrit(freedom, ALPHA / 2)) ** 2

        max_sizes = groups @ (whole.any(axis=1) @ self.rows)[:, None]
        if self.squares is not None:
            # That size is itself estimated, and far too high if a few rows hold most of the weight.
            squared_weights = groups @ np.einsum("ysd,yd->s", self.squares, whole)[:, None]
            max_sizes = np.fmin(max_sizes, _divide(total**2, squared_weights))
        return Rates(values, np.minimum(sizes, max_sizes))

    def _per_cluster(self, parts: np.ndarray, by_group: bool) -> Any:
        """[cluster, group × part]: the weight in each of the parts [class, decision, part]."""
        n_groups = self.table.shape[1]
        n_parts = parts.shape[2]
        y, s, decision, part = np.nonzero(parts[:, None] * np.ones((n_groups, 1, 1)))
        entries = np.ravel_multi_index((y, s, decision), self.table.shape)
        if by_group:
            columns = s * n_parts + part
            n_columns = n_groups * n_parts
        else:
            columns = part
            n_columns = n_parts
        summing = csr_array((np.ones(len(y)), (entries, columns)), (self.table.size, n_columns))
        return self.by_cluster @ summing


def _cells(y: Labels, s: Labels) -> Codes:
    return len(s.names) * y.codes.astype(np.intp) + s.codes


def _cluster_tables(
    clustering: Clustering,
    n_cells: int,
    decisions: np.ndarray,
    n_decisions: int,
    weights: Floats | None,
) -> Any:
    """[cluster, cell × decision]: the weight of the rows, as a sparse matrix."""
    block_of, cell_of, starts = clustering
    blocks = _summed(block_of, len(cell_of), decisions, n_decisions, weights)
    columns = n_decisions * cell_of[:, None] + np.arange(n_decisions)
    shape = (len(starts) - 1, n_cells * n_decisions)
    tables = csr_array((blocks.ravel(), columns.ravel(), n_decisions * starts), shape)
    tables.eliminate_zeros()
    return tables


def _summed(
    bins: Codes, n_bins: int, decisions: np.ndarray, n_decisions: int, weights: Floats | None
) -> Floats:
    """[bin, decision]: the weight of the rows, each of which is in one bin."""
    if decisions.ndim == 1:
        flat = np.bincount(n_decisions * bins + decisions, weights, n_bins * n_decisions)
        return flat.reshape(n_bins, n_decisions).astype(np.float64, copy=False)
    columns = []
    for proba in decisions.T:
        mass = proba if weights is None else proba * weights
        columns.append(np.bincount(bins, mass, n_bins))
    return np.column_stack(columns)


def _divide(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)
