"""The multipliers with which a scorecard meets a tolerance.

The DST's own would not do, since a scorecard tells the groups apart less well than the posterior.
So this solves the DST's dual, with each row's gain replaced by the scorecard's fit to it.
"""

import numpy as np
from scipy.special import expit

from ufate.frontier.dual import DualSolver, GroupRates
from ufate.frontier.rule import TEMPERATURE
from ufate.frontier.sample import Sample
from ufate.frontier.scorecard_steps import ROUNDS, Steps, bandwidth, nearness
from ufate.metrics.intervals import Floats

SHARPNESS = 4  # decisions are smoothed over this many times less than the bandwidth
PRECISION = 1e-6  # whole points are coarser than this
MIN_DENSITY = 1e-3  # of rows at the cut-off, so that a step stays finite


class ScorecardSolver(DualSolver):
    def __init__(
        self, rates: GroupRates, sample: Sample, steps: Steps, design: Floats, favorable: int
    ) -> None:
        """`steps` are of the subsample of the `rates`. `design` has them for all the sample's."""
        super().__init__(rates, sample)
        self._steps = steps
        self._design = design
        self._favorable = favorable
        self._precision = PRECISION
        self._look_near(self._gains(self._multipliers))

    def fit(self, tolerance: float) -> tuple[Floats, Floats]:
        """The weights [class, group, decision] that give a row's gain, and the steps' sizes."""
        for _ in range(ROUNDS):
            if tolerance < 1 or self._budget:
                self.solve(min(tolerance, 1))
            sizes = self._sizes(self._multipliers)
            self._look_near(self._steps.design @ sizes)
        return self._weights() * TEMPERATURE, sizes

    def _look_near(self, scores: Floats) -> None:
        """Later fits weigh the rows by their nearness to the cut-off, under these scores."""
        self._regression = self._steps.regression(scores)
        self._near_share = nearness(scores) @ self.rates.row_shares
        self._smoothing = bandwidth(scores) / SHARPNESS

    def _gains(self, multipliers: Floats) -> Floats:
        scores = self._reward - self._basis @ multipliers.T @ self.rates.parts
        return scores[self._favorable] - scores[1 - self._favorable]

    def _sizes(self, multipliers: Floats) -> Floats:
        return self._regression.sizes(self._gains(multipliers))

    def _decisions(self, design: Floats, multipliers: Floats) -> Floats:
        """[decision, row]"""
        favoured = expit(design @ self._sizes(multipliers) / self._smoothing)
        return np.array([1 - favoured, favoured] if self._favorable else [favoured, 1 - favoured])

    def _proba(self, multipliers: Floats) -> Floats:
        return self._basis.T @ self._decisions(self._steps.design, multipliers)

    def _measured(self) -> tuple[Floats, Floats]:
        proba = self._decisions(self._design, self._multipliers)
        return self.rates.measured(lambda places, _: proba[:, places])

    def _hessian(self, proba: Floats) -> Floats:
        """The rows at the cut-off are taken to be like those near it, which makes it symmetric."""
        density = (proba[0] * (1 - proba[0])) @ self.rates.row_shares / self._smoothing
        explained = self._regression.explained(self.rates.parts, self._sizes(self._multipliers))
        scale = max(density, MIN_DENSITY) / self._near_share
        return explained * scale + np.diag(self._ridge[:, 0])
