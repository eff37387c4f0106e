"""A task's scorecards before rounding, from the best to the fairest, with out-of-fold scores."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ufate.frontier.bands import Bands
from ufate.frontier.dual import GroupRates
from ufate.frontier.path import SHARES, SolutionPath, tolerances_below
from ufate.frontier.rule import scores_of
from ufate.frontier.scorecard import one_hot
from ufate.frontier.scorecard_solver import ScorecardSolver
from ufate.frontier.scorecard_steps import ROUNDS, BandedRows, Steps, by_feature
from ufate.metrics.intervals import Floats
from ufate.posterior.model import PosteriorModel
from ufate.runtime import tracked


class ScorecardPath(NamedTuple):
    """A score above 0 gets the favourable decision."""

    tolerances: list[float]  # that each was solved for. The first is the best one's own gap
    points: Floats  # [band of any feature, tolerance]
    unseen: np.ndarray  # [row, tolerance]: from a scorecard whose fit never saw the row

    @classmethod
    def fit(
        cls,
        path: SolutionPath,
        model: PosteriorModel,
        bands: Sequence[Bands],
        monotone: Mapping[str, int],
        favorable: int,
    ) -> Self:
        """Each fold chooses its own steps too, from the posterior of that fold's models. The
        other rows' posterior would not do, as it has learnt from the fold's labels."""
        sample, features = path.fitting, path.task.features
        rates = GroupRates(path.posterior, sample)
        rows = BandedRows.of(bands, features.iloc[rates.subsampled], rates.row_shares)
        # The bands serve every tolerance, so they are chosen for the best rule and for a fair one.
        rules = path.fairest_first
        examples = [
            rule.weights * rule.multipliers.temperature / sample.unit
            for rule in (rules[-1], rules[len(rules) // 2])
        ]
        steps = Steps.chosen(rows, _gains(examples, rates.subsample, favorable), monotone)
        design = totals(bands, steps.bands, features[sample.rows])
        solver = ScorecardSolver(rates, sample, steps, design, favorable)

        fits = [solver.fit(np.inf)]
        _, best = fits[0]
        gap = path.notion.unfairness(sample.counts(one_hot(design @ best > 0, favorable)))
        tolerances = tolerances_below(path.notion, gap, SHARES) if gap > 0 else []
        fits += map(solver.fit, tracked(tolerances, "Fitting", "scorecards", delay=1))
        weights, sizes = zip(*fits, strict=True)
        points = steps.bands @ np.transpose(sizes)

        fold_of, posteriors = model.by_fold(features, path.posterior, rates.subsampled)
        fold_of[~sample.rows] = -1
        unseen = np.empty((len(features), len(fits)), np.float32)
        unseen[~sample.rows] = totals(bands, points, features[~sample.rows])
        for fold, posterior in enumerate(posteriors):
            seen = np.flatnonzero(fold_of[rates.subsampled] != fold)
            steps = Steps.chosen(
                rows.take(seen), _gains(examples, posterior[seen], favorable), monotone
            )
            of_fold = _along_the_path(steps, _gains(weights, posterior[seen], favorable))
            unseen[fold_of == fold] = totals(bands, of_fold, features[fold_of == fold])
        return cls([gap, *tolerances], points, unseen)


def totals(bands: Sequence[Bands], points: Floats, features: pd.DataFrame) -> Floats:
    """[row, ...]: the sum of each row's points, which are [band of any feature, ...]."""
    total = np.zeros((len(features), *points.shape[1:]))
    for feature, of_bands in zip(bands, by_feature(bands, points), strict=True):
        if of_bands.any():
            total += of_bands[feature.places(features)]
    return total


def _gains(weights: Sequence[Floats], posterior: np.ndarray, favorable: int) -> Floats:
    """[rule, row]: from the favourable decision, under each rule's weights."""
    leads = [each[:, :, favorable] - each[:, :, 1 - favorable] for each in weights]
    return scores_of(np.stack(leads, axis=2), posterior)


def _along_the_path(steps: Steps, gains: Floats) -> Floats:
    """Points [band, rule], fitted as the solver fits them but with its multipliers as given."""
    scores = gains[0]
    by_rule = []
    for gain in gains:
        for _ in range(ROUNDS):
            sizes = steps.regression(scores).sizes(gain)
            scores = steps.design @ sizes
        by_rule.append(sizes)
    return steps.bands @ np.transpose(by_rule)
