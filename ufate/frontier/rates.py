"""The groups' rates under a rule, as the price solver needs them."""

import numpy as np

from ufate.frontier.rule import batches, expected_table, softmax
from ufate.frontier.sample import Sample
from ufate.inputs.split import stream
from ufate.metrics.intervals import Floats

SUBSAMPLE_ROWS = 30_000  # rows


class GroupRates:
    """There is a rate for each group that is compared in each stratum, and last that of all rows
    if there is a budget. Rates come as [rate, decision].

    All rows say where the rates are. Those `at_hand` are enough to say how they would move.
    """

    def __init__(self, posterior: np.ndarray, sample: Sample) -> None:
        self._posterior, self._sample, n_rows = posterior, sample, len(sample.y)
        self.stratum_of, self.group_of = np.nonzero(sample.notion.compared(sample.perfect))
        # [rate, class, group]: the cells whose rows each rate counts.
        strata = sample.notion.strata[self.stratum_of]
        counted = strata[:, :, None] * np.eye(posterior.shape[2])[self.group_of, None]
        if sample.utility.max_selection:
            counted = np.concatenate([counted, np.ones((1, *posterior.shape[1:]))])
        self.shares = np.tensordot(counted, sample.cell_shares)
        self.sizes = np.tensordot(counted, sample.perfect.rows)
        self._counted = counted.reshape(len(counted), -1) / (n_rows * self.shares[:, None])
        cells = expected_table(posterior, sample.rows, sample.weights[None])[:, :, 0] / n_rows
        self.membership = counted / np.tensordot(counted, cells)[:, None, None]

        places, stands_for = stratified_subsample(sample.cells, SUBSAMPLE_ROWS)
        self.subsample = posterior[np.flatnonzero(sample.rows)[places]].astype(np.float64)
        self.row_shares = sample.weights[places] * stands_for / n_rows
        # [rate, row at hand]: how much a row is expected to count toward a rate; 1 on average.
        self.parts = np.tensordot(self.membership, self.subsample, ((1, 2), (1, 2)))
        self._variances = np.maximum(self.parts * (1 / self.shares[:, None] - self.parts), 0)
        self._variances *= self.row_shares**2 / stands_for * sample.rows_per_cluster

    def subsample_rates(self, proba: Floats) -> Floats:
        """By the posterior, from the chances [decision, row at hand]."""
        return self.parts @ (proba * self.row_shares).T

    def measured(self, weights: Floats) -> tuple[Floats, Floats]:
        """Of the rule with these weights [class, group, decision]: by the posterior, which has
        little noise but may be biased, and by the true labels."""
        sample, by_cell = self._sample, weights.reshape(-1, weights.shape[2])
        expected, labelled = np.zeros((2, *by_cell.T.shape))
        for places, batch in batches(self._posterior, sample.rows):
            mass = softmax((batch @ by_cell).T.copy()) * sample.weights[places]
            expected += mass @ batch
            labelled += [np.bincount(sample.cells[places], own, len(by_cell)) for own in mass]
        membership = self.membership.reshape(len(self.membership), -1) / len(sample.y)
        return membership @ expected.T, self._counted @ labelled.T

    def correction(self, expected: Floats, labelled: Floats, proba: Floats) -> Floats:
        """A move toward the rates that the true labels give, as far as those differ beyond noise.

        So a miscalibrated posterior cannot hide a gap, and a small group's luck is not chased.
        """
        residual = labelled - expected
        # The variance of that miss if the posterior were right: Σ variance · (chance − rate)².
        noise = self._variances @ (proba**2).T - 2 * expected * (self._variances @ proba.T)
        noise += expected**2 * self._variances.sum(axis=1, keepdims=True) + 1e-10
        # The variance of the posterior's bias, by the method of moments. All rows' rate has none.
        own, groups = noise[: len(self.group_of)], residual[: len(self.group_of)]
        bias = max(((groups**2 / own).sum() - groups.size) / (1 / own).sum(), 0)
        return residual * bias / (bias + noise)


def stratified_subsample(cells: np.ndarray, most: int) -> tuple[np.ndarray, Floats]:
    """About `most` of the rows, and how many each stands for. A cell's part of them goes with the
    root of its size, so that small cells keep most of their rows."""
    if len(cells) <= most:
        return np.arange(len(cells)), np.ones(len(cells))
    roots = np.sqrt(np.bincount(cells).clip(1))
    proba = np.minimum(most / roots.sum() / roots, 1)[cells]
    places = np.flatnonzero(stream(0, "thinning").random(len(cells)) < proba)
    return places, 1 / proba[places]
