"""The best rule within a tolerance, given the posterior p(y, s | x) of each row.

With one decision a row this is a convex programme. Its dual has only a multiplier for each
(stratum, group, decision), and takes the decision whose expected payoff, less its expected penalty,
is the largest. We smooth that choice a little, which randomises near ties and lets Newton's method
find the multipliers in a few passes over the rows. docs/tight-curves.md has the equations.
"""

from collections.abc import Callable

import numpy as np

from ufate.frontier.programme import programme_of
from ufate.frontier.rule import TEMPERATURE, Multipliers, batches, softmax
from ufate.frontier.sample import Sample
from ufate.inputs.split import stream
from ufate.metrics.intervals import Floats

SUBSAMPLE_ROWS = 30_000
# A rate may miss its bound by this many standard errors per unit of multiplier and share of rows.
# That keeps multipliers finite where X cannot tell the groups apart.
SLACK = 0.02
MAX_STEPS = 25
AVERAGED_STEPS = 6
PATIENCE = 4  # steps, within which a step's gain should halve


class GroupRates:
    """There is a rate for each group that is compared in each stratum, and last that of all rows
    if there is a budget. Rates come as [rate, decision].

    The rates are measured on all rows. A `subsample` is enough for their derivatives.
    """

    def __init__(self, posterior: np.ndarray, sample: Sample) -> None:
        """`posterior` is of all the task's rows."""
        self._posterior = posterior
        self._sample = sample
        n_rows = len(sample.y)
        self.stratum_of, self.group_of = np.nonzero(sample.notion.compared(sample.perfect))
        # [rate, class, group]: the cells whose rows each rate counts.
        strata = sample.notion.strata[self.stratum_of]
        members = sample.notion.groups.members[self.group_of]
        counted = (strata[:, :, None] & members[:, None]).astype(np.float64)
        if sample.utility.max_selection:
            counted = np.concatenate([counted, np.ones((1, *counted.shape[1:]))])
        self.shares = np.tensordot(counted, sample.cell_shares)
        self.sizes = np.tensordot(counted, sample.perfect.rows)
        self._counted = counted.reshape(len(counted), -1) / (n_rows * self.shares[:, None])
        cells = sample.expected_table(posterior, sample.weights[None])[:, :, 0] / n_rows
        membership = counted / np.tensordot(counted, cells)[:, None, None]
        # [rate, outcome, group]. Without classes, all of the posterior's outcomes count alike.
        self.membership = np.broadcast_to(membership, (len(counted), *posterior.shape[1:])).copy()

        places, stands_for = stratified_subsample(sample.cells, SUBSAMPLE_ROWS)
        self.subsampled = np.flatnonzero(sample.rows)[places]  # among the task's rows
        self.subsample = posterior[self.subsampled].astype(np.float64)
        self.row_shares = sample.weights[places] * stands_for / n_rows
        # [rate, subsampled row]: how much a row is expected to count toward a rate; 1 on average.
        self.parts = np.tensordot(self.membership, self.subsample, ((1, 2), (1, 2)))
        self._variances = np.maximum(self.parts * (1 / self.shares[:, None] - self.parts), 0)
        self._variances *= self.row_shares**2 / stands_for * sample.rows_per_cluster
        self.scales = self._scales(counted)

    def _scales(self, counted: Floats) -> Floats:
        """How large each rate's multiplier may need to be: the share of the rows that it moves.

        Those are the rows that the rate counts. But if X tells a group in which the class is rare,
        they cannot be moved without many of the group's other rows.
        """
        cells = self._sample.cell_shares
        in_group = counted.max(axis=1)  # [rate, group]
        group_shares = in_group @ cells.sum(axis=0)
        at_overall_rate = group_shares * (counted.max(axis=2) @ cells.sum(axis=1))
        # The group's probability among the rows that the rate counts, beyond that among all rows.
        probabilities = in_group @ self.subsample.sum(axis=1).T
        told = (self.parts * probabilities) @ self.row_shares - group_shares
        return np.maximum(self.shares, told * at_overall_rate)

    def subsample_rates(self, proba: Floats) -> Floats:
        """By the posterior, from the probabilities [decision, subsampled row]."""
        return self.parts @ (proba * self.row_shares).T

    def measured(self, proba_of: Callable[[slice, Floats], Floats]) -> tuple[Floats, Floats]:
        """A rule's rates in two ways: by the posterior, which has little noise but may be biased,
        and by the true labels.

        From some rows' places and their posterior [row, cell], the rule gives [decision, row].
        """
        sample = self._sample
        n_cells = sample.cell_shares.size
        expected, labelled = [], []
        for places, batch in batches(self._posterior, sample.rows):
            mass = proba_of(places, batch) * sample.weights[places]
            expected.append(mass @ batch)
            labelled.append([np.bincount(sample.cells[places], shares, n_cells) for shares in mass])
        membership = self.membership.reshape(len(self.membership), -1) / len(sample.y)
        return membership @ np.sum(expected, axis=0).T, self._counted @ np.sum(labelled, axis=0).T

    def correction(self, expected: Floats, labelled: Floats, proba: Floats) -> Floats:
        """A move toward the rates that the true labels give, as far as those differ beyond noise.

        So a miscalibrated posterior cannot hide a gap, and a small group's luck is not chased.
        """
        residual = labelled - expected
        # The residual's variance if the posterior were right: Σ variance · (proba − rate)².
        noise = self._variances @ (proba**2).T - 2 * expected * (self._variances @ proba.T)
        noise += expected**2 * self._variances.sum(axis=1, keepdims=True) + 1e-10
        # The variance of the posterior's bias, by the method of moments. The rate of all rows has
        # no bias, so only the groups' rates are used.
        group_noise = noise[: len(self.group_of)]
        group_residual = residual[: len(self.group_of)]
        excess = (group_residual**2 / group_noise).sum() - group_residual.size
        bias = max(excess / (1 / group_noise).sum(), 0)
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


class DualSolver:
    """Solves for one tolerance after another, each from the multipliers of the last."""

    def __init__(self, rates: GroupRates, sample: Sample) -> None:
        self.rates = rates
        self._notion = sample.notion
        self._budget = sample.utility.max_selection
        self._basis = sample.notion.free_rates(sample.payoffs.shape[1])
        self._unit = sample.unit
        self._precision = sample.PRECISION
        self._payoffs = sample.payoffs / self._unit
        self._reward = self._payoffs.T @ self.rates.subsample.sum(axis=2).T  # [decision, row]
        # The groups' rates come first. With a budget, the rate of all rows follows them.
        self._of_groups = slice(None, len(self.rates.group_of))
        self._of_budget = slice(len(self.rates.group_of), None)
        spread = self._decision_spread()
        self._ridge = (SLACK * spread / np.sqrt(self.rates.sizes) / self.rates.scales)[:, None]
        self._ridge[self._of_budget] /= 10  # any X tells how many are selected
        self._programme = programme_of(sample, self.rates.stratum_of, self.rates.group_of)

        shape = len(self._ridge), self._basis.shape[1]
        self._multipliers = np.zeros(shape)
        self._target_rates = np.zeros(shape)
        self._correction = np.zeros(shape)
        self._gap_multiplier = 0.0  # that of the constraint on the gap itself
        self._converges = True  # without damping. If one tolerance does not, tighter ones will not

    def solve(self, tolerance: float) -> tuple[Floats, Multipliers]:
        """The rule's weights [class, group, decision], and its multipliers in units of utility."""
        tolerance = max(tolerance, 1e-6)
        start = self._multipliers.copy(), self._gap_multiplier
        if self._converges:
            self._converges = self._descend(tolerance)
        if not self._converges:
            self._multipliers, self._gap_multiplier = start
            self._descend_damped(tolerance)
        return self._weights(), self._multipliers_in_utility(tolerance)

    def _decision_spread(self) -> float | Floats:
        """The standard deviation of one row's decision, from which a rate's standard error follows.

        Its largest possible value will do for a difference. Under a ratio, a small miss of a small
        rate matters, so it is estimated for each rate.
        """
        if self._notion.gap != "ratio":
            return 0.5
        decision = self._notion.selected
        lead = self._reward[decision] - np.delete(self._reward, decision, axis=0).max(axis=0)
        max_share = self._budget if self._budget and decision == self._notion.positive else 1
        is_selected = lead > max(np.quantile(lead, 1 - max_share), 0)
        rates = self.rates.subsample_rates(is_selected[None].astype(np.float64))[:, 0]
        rates = rates.clip(0.002, 0.5)
        return np.sqrt(rates * (1 - rates))

    def _by_decision(self) -> Floats:
        """The multipliers [rate, decision], from those of the free rates."""
        return self._multipliers @ self._basis.T

    def _weights(self) -> Floats:
        """Of the rule that the present multipliers give."""
        penalties = np.tensordot(self.rates.membership, self._by_decision(), (0, 0))
        return (self._payoffs[:, None] - penalties) / TEMPERATURE

    def _multipliers_in_utility(self, tolerance: float) -> Multipliers:
        multipliers = self._by_decision()
        by_group = np.zeros((*self._notion.kept.shape, multipliers.shape[1]))
        by_group[self.rates.stratum_of, self.rates.group_of] = multipliers[self._of_groups]
        if self._notion.gap == "ratio":  # a looser ratio lets the groups that are held back rise
            held_back = np.vdot(
                self._multipliers[self._of_groups].clip(0), self._target_rates[self._of_groups]
            )
            slope = held_back / max(1 - tolerance, 1e-3)
        else:
            slope = self._gap_multiplier
        # A bound on the other of two decisions is the same budget, with the opposite multiplier.
        selection = abs(multipliers[self._of_budget].sum())
        support = self._gap_multiplier * tolerance + selection * (self._budget or 0)
        return Multipliers(
            rates=by_group * self._unit,
            temperature=float(TEMPERATURE * self._unit),
            selection=float(selection * self._unit),
            support=float(support * self._unit),
            slope=float(slope * self._unit),
        )

    def _support(self, tolerance: float) -> float:
        """The support function: the largest penalty of rates within the tolerance and budget."""
        bound = self._budget or 0
        if not self._basis[self._notion.positive or 0].any():  # the free rate is the other one's
            bound = 1 - bound
        return self._gap_multiplier * tolerance + self._multipliers[self._of_budget].sum() * bound

    def _descend(self, tolerance: float) -> bool:
        """With the labels' correction taken anew at each step. Returns whether that settled."""
        gains: list[float] = []
        while len(gains) < MAX_STEPS:
            gains.append(self._step(tolerance, pull=1))
            if gains[-1] < self._precision:
                return True
            if gains[-1] > min(gains[:-PATIENCE], default=np.inf) / 2:
                break
        return False

    def _descend_damped(self, tolerance: float) -> None:
        """The correction can oscillate if groups are small, or the posterior is underconfident
        about them. So it is averaged over a few steps, and then held fixed."""
        self._correction[:] = 0
        for step in range(AVERAGED_STEPS):
            self._step(tolerance, pull=1 / (step + 2))
        for _ in range(MAX_STEPS):
            if self._step(tolerance, pull=0) < self._precision:
                break

    def _step(self, tolerance: float, pull: float) -> float:
        """One proximal Newton step on the dual. Returns the gain that it expected.

        The correction first moves by the share `pull` toward that of the present rule.
        """
        proba = self._proba(self._multipliers)
        expected, labelled = self._measured()
        expected = expected @ self._basis
        labelled = labelled @ self._basis
        present = self.rates.correction(expected, labelled, proba)
        self._correction += pull * (present - self._correction)
        rates = expected + self._correction - self._ridge * self._multipliers

        hessian = self._hessian(proba)
        intercept = rates.ravel() + hessian @ self._multipliers.ravel()
        multipliers, self._target_rates = self._programme.solve(intercept, hessian, tolerance)
        move = multipliers - self._multipliers
        more_support = float(np.vdot(multipliers, self._target_rates)) - self._support(tolerance)

        def slope(length: float) -> float:
            moved = self._proba(self._multipliers + length * move)
            change = self.rates.subsample_rates(moved - proba)
            return more_support - float(np.vdot(rates + change - self._ridge * length * move, move))

        gain = float(move.ravel() @ hessian @ move.ravel())
        length = 1.0
        while slope(length) > gain / 2 and length > 1e-4:  # well past the minimum along this line
            length /= 2
        self._multipliers += length * move
        if self._notion.gap != "ratio":  # whose rates form a cone, so that their support is 0
            penalty = float(
                np.vdot(multipliers[self._of_groups], self._target_rates[self._of_groups])
            )
            self._gap_multiplier += length * (penalty / tolerance - self._gap_multiplier)
        return gain

    def _measured(self) -> tuple[Floats, Floats]:
        """The rates of the present rule."""
        by_cell = self._weights().reshape(-1, self._payoffs.shape[1])
        return self.rates.measured(lambda _, batch: softmax((batch @ by_cell).T.copy()))

    def _proba(self, multipliers: Floats) -> Floats:
        """[constrained rate, subsampled row]: the probability that the row counts toward it."""
        scores = self._reward - self._basis @ multipliers.T @ self.rates.parts
        return self._basis.T @ softmax(scores / TEMPERATURE)

    def _hessian(self, proba: Floats) -> Floats:
        """How fast the rates fall as the multipliers rise. Only rows near a tie take part."""
        n_rates, n_decisions = self._multipliers.shape
        # Cut-offs overlap, since a row above a higher one is above a lower one too. Classes don't.
        overlap = self._basis.T @ self._basis > 0
        hessian = np.empty((n_rates, n_decisions, n_rates, n_decisions))
        for one in range(n_decisions):
            undecided = np.flatnonzero(proba[one] * (1 - proba[one]) > 1e-6)
            parts = self.rates.parts.take(undecided, axis=1)
            near = proba.take(undecided, axis=1)
            shares = self.rates.row_shares[undecided]
            for other in range(one, n_decisions):
                # A row's covariance of the two is sign · near[other] · factor.
                if overlap[one, other]:
                    sign, factor = 1, 1 - near[one]
                else:
                    sign, factor = -1, near[one]
                # A matrix times its own transpose takes half the work.
                root = parts * np.sqrt(shares * near[other] * factor)
                block = root @ root.T * sign
                hessian[:, one, :, other] = hessian[:, other, :, one] = block
        square = hessian.reshape(n_rates * n_decisions, -1) / TEMPERATURE
        return square + np.diag(np.repeat(self._ridge, n_decisions))
