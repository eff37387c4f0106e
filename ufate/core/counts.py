"""The table n[y, s, ŷ] of counts, from which every accuracy and rate follows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from ufate.core.intervals import MISS, Floats, Interval, Rates
from ufate.core.labels import Codes, Labels


@dataclass(frozen=True, eq=False)
class Counts:
    """The weights give the estimates. The rows, and how they cluster, give their precision."""

    table: Floats  # [class, group, decision]: the weight of the rows
    rows: Floats  # [class, group]: their number
    by_cluster: Any = None  # the table of each cluster, a sparse row each, unless rows are alike

    @classmethod
    def of(
        cls,
        y: Labels,
        s: Labels,
        decisions: np.ndarray,
        weights: Floats | None = None,
        clusters: Codes | None = None,
    ) -> Self:
        """`decisions` holds a class code for each row, or the chances [row, decision] of lots."""
        shape = n_classes, n_groups, _ = len(y.names), len(s.names), len(y.names)
        cells = np.ravel_multi_index((y.codes, s.codes), shape[:2])
        rows = np.bincount(
            cells if weights is None else cells[weights > 0], minlength=n_classes * n_groups
        ).reshape(shape[:2])
        drawn = decisions.ndim == 2
        entries = n_classes * cells[:, None] + (
            np.arange(n_classes) if drawn else decisions[:, None]
        )
        mass = decisions if drawn else np.ones(entries.shape)
        mass = mass if weights is None else mass * weights[:, None]
        table: Any = np.bincount(entries.ravel(), mass.ravel(), np.prod(shape)).reshape(shape)
        if weights is None and clusters is None:
            return cls(table, rows.astype(np.float64))
        from scipy.sparse import csr_array  # slow to import, and seldom needed

        units = np.repeat(np.arange(len(y)) if clusters is None else clusters, entries.shape[1])
        size = units.max(initial=0) + 1, table.size
        return cls(table, rows * 1.0, csr_array((mass.ravel(), (units, entries.ravel())), size))

    @classmethod
    def plain(cls, table: Floats) -> Self:
        """Of independent rows of weight 1."""
        return cls(table, table.sum(axis=2))

    @property
    def accuracy(self) -> float:
        return float(np.einsum("ysy->", self.table) / self.table.sum())

    def mean(self, payoffs: Floats) -> float:
        """Of a row's payoff, [class, decision]."""
        return float(np.einsum("ysd,yd->", self.table, payoffs) / self.table.sum())

    def mean_interval(self, payoffs: Floats) -> Interval:
        mean, total = self.mean(payoffs), self.table.sum()
        deviations = np.broadcast_to(payoffs[:, None] - mean, self.table.shape).ravel()
        units, squares = self.rows.sum(), self.table.ravel() @ deviations**2
        if self.by_cluster is not None:
            units = np.count_nonzero(self.by_cluster.sum(axis=1))
            squares = np.sum((self.by_cluster @ deviations) ** 2)
        quantile = -stdtrit(max(units - 1, 1), MISS / 2)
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

    def rates(self, stratum: np.ndarray) -> Rates:
        """[group, decision], among the rows of the classes that `stratum` marks."""
        if self.by_cluster is None:
            table = self.table[stratum].sum(axis=0)
            sizes = np.broadcast_to(table.sum(axis=1, keepdims=True), table.shape)
            return Rates(_divide(table, sizes), sizes)
        among = np.outer(stratum, np.ones_like(stratum))
        each = [self.shares(among & one, among) for one in np.eye(len(stratum), dtype=bool)]
        return Rates(*np.transpose(each, (1, 2, 0)))

    def shares(self, part: np.ndarray, whole: np.ndarray, *, by_group: bool = True) -> Rates:
        """Each group's share of `part` in `whole`, which both mark [class, decision]."""
        n_groups = self.table.shape[1]
        groups = np.eye(n_groups) if by_group else np.ones((n_groups, 1))
        hits, total = (np.einsum("ysd,yd->s", self.table, each) @ groups for each in (part, whole))
        values = _divide(hits, total)
        if self.by_cluster is None:
            return Rates(values, total)

        def per_cluster(marked: np.ndarray) -> Any:
            from scipy.sparse import csr_array

            y, s, d = np.nonzero(marked[:, None] & np.ones((n_groups, 1), dtype=bool))
            entries = np.ravel_multi_index((y, s, d), self.table.shape), s * by_group
            shape = self.table.size, groups.shape[1]
            return self.by_cluster @ csr_array((np.ones(len(y)), entries), shape)

        # Korn and Graubard's effective size: that of a plain sample with the same variance.
        totals = per_cluster(whole)
        squares = (per_cluster(part) - totals.multiply(values)).power(2).sum(axis=0)
        kish = _divide(total**2, totals.power(2).sum(axis=0))
        varied = squares > 1e-12 * total**2 / np.maximum(kish, 1)
        sizes = np.where(varied, _divide(values * (1 - values) * total**2, squares), kish)
        rows = whole.any(axis=1) @ self.rows @ groups
        freedom = np.maximum((totals > 0).sum(axis=0) - 1, 1)
        sizes *= (ndtri(MISS / 2) / stdtrit(freedom, MISS / 2)) ** 2
        return Rates(values, np.minimum(sizes, rows))


def _divide(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)
