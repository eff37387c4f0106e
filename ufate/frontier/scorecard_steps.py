"""Which few steps a scorecard's points take, and their sizes.

A step adds the same points to some of one feature's bands, such as those from an edge up. A row's
score is the sum of its steps, and is fitted by least squares to its gain from the favourable
decision. docs/scorecards.md has the method.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.optimize import lsq_linear
from scipy.sparse import block_diag, csr_array
from scipy.sparse.linalg import lsqr

from ufate.frontier.bands import MIN_ROWS, Bands, Ranges
from ufate.metrics.intervals import Floats

MAX_BANDS = 8  # of one feature, besides that of a blank
MAX_FEATURES = 15
# As shares of the gains' sum of squares: the least that a step must explain, and a new feature.
MIN_STEP_GAIN = 3e-4
MIN_FEATURE_GAIN = 1.5e-3
CATEGORY_CUTS = 64  # at most so many are tried in a list of categories
PRIOR_ROWS = 1  # the ridge penalty on a step, in rows of average weight
CATEGORY_PRIOR_ROWS = 5  # likewise, on the effects by which categories are put in order
NEAR = 0.1  # this share of the rows is near the cut-off, or if it is more
MIN_NEAR_ROWS = 600
ROUNDS = 2  # of finding the rows near the cut-off, and fitting to them


def nearness(scores: Floats) -> Floats:
    """How much each row counts in a fit. Only near the cut-off does an error change a decision."""
    return 1 / (1 + (scores / bandwidth(scores)) ** 2)


def bandwidth(scores: Floats) -> float:
    share = np.clip(MIN_NEAR_ROWS / len(scores), NEAR, 0.5)
    return max(float(np.quantile(abs(scores), share)), 1e-3)


@dataclass(frozen=True, eq=False)
class BandedRows:
    bands: Sequence[Bands]
    one_hot: csr_array  # [row, band of any feature]
    shares: Floats  # each row's weight

    @classmethod
    def of(cls, bands: Sequence[Bands], features: pd.DataFrame, shares: Floats) -> Self:
        starts = starts_of(bands)
        columns = np.column_stack([each.places(features) for each in bands]) + starts[:-1]
        row_starts = np.arange(len(features) + 1) * len(bands)
        ones = np.ones(columns.size)
        one_hot = csr_array((ones, columns.ravel(), row_starts), (len(features), starts[-1]))
        return cls(bands, one_hot, shares)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.bands, self.one_hot[rows], self.shares[rows])


def starts_of(bands: Sequence[Bands]) -> np.ndarray:
    """The place of each feature's first band among all the bands, and last their number."""
    return np.cumsum([0, *map(len, bands)])


def by_feature(bands: Sequence[Bands], values: Floats) -> list[Floats]:
    """From values [band of any feature, ...], those of each feature's own bands."""
    return np.split(values, starts_of(bands)[1:-1])


@dataclass(frozen=True, eq=False)
class Steps:
    """The first step is a constant."""

    bands: Floats  # [band of any feature, step]: whether the step adds to the band
    signs: np.ndarray  # 1 if a step may only add points, −1 if only take them, and else 0
    design: Floats  # [row, step]
    shares: Floats

    @classmethod
    def chosen(cls, rows: BandedRows, gains: Floats, monotone: Mapping[str, int]) -> Self:
        """By forward selection, to explain the gains [rule, row] of several rules at once."""
        weights = rows.shares * np.mean([nearness(gain) for gain in gains], axis=0)
        sizes = by_feature(rows.bands, rows.one_hot.sum(axis=0))
        effects = by_feature(rows.bands, _effects(rows, gains, weights))
        blocks = [_possible_steps(*each) for each in zip(rows.bands, sizes, effects, strict=True)]
        signs = np.concatenate(
            [_signs(*each, monotone) for each in zip(rows.bands, blocks, strict=True)]
        )
        possible = csr_array(block_diag(blocks))
        feature_of = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        chosen = _forward_selection(rows, possible, feature_of, signs, gains, weights)
        constant = np.arange(possible.shape[0]) < len(rows.bands[0])  # every row has one of these
        bands = np.column_stack([constant, possible[:, chosen].toarray()])
        return cls(bands, np.r_[0, signs[chosen]], rows.one_hot @ bands, rows.shares)

    def regression(self, scores: Floats) -> "Regression":
        """On the rows that are near the cut-off by these earlier scores."""
        weights = self.shares * nearness(scores)
        weighted = self.design.T * weights
        ridge = PRIOR_ROWS * weights.mean() * np.r_[0, np.ones(len(self.signs) - 1)]
        root = np.linalg.cholesky(weighted @ self.design + np.diag(ridge))
        return Regression(weighted, root, self.signs)


@dataclass(frozen=True, eq=False)
class Regression:
    weighted: Floats  # [step, row]
    root: Floats  # of the Gram matrix
    signs: np.ndarray

    def sizes(self, gains: Floats) -> Floats:
        """Of the steps, each with the sign that it must have."""
        target = solve_triangular(self.root, self.weighted @ gains, lower=True)
        low, high = np.where(self.signs > 0, 0, -np.inf), np.where(self.signs < 0, 0, np.inf)
        return lsq_linear(self.root.T, target, (low, high), method="bvls").x.clip(low, high)

    def explained(self, columns: Floats, sizes: Floats) -> Floats:
        """The weighted products of the fits to these [column, row], with each step that is at its
        bound held there."""
        is_free = (self.signs == 0) | (sizes != 0)
        moments = self.weighted[is_free] @ columns.T
        gram = self.root[is_free] @ self.root[is_free].T
        return moments.T @ np.linalg.solve(gram, moments)


def _effects(rows: BandedRows, gains: Floats, weights: Floats) -> Floats:
    """[band, rule]: each band's part in the gain, given the other features."""
    roots = np.sqrt(weights / weights.mean())
    design = rows.one_hot * roots[:, None]
    centred = gains - np.average(gains, axis=1, weights=weights)[:, None]
    damp = np.sqrt(CATEGORY_PRIOR_ROWS)
    return np.transpose([lsqr(design, gain * roots, damp, 1e-4, 1e-4)[0] for gain in centred])


def _possible_steps(bands: Bands, sizes: Floats, effects: Floats) -> Floats:
    """[band, step]. Each leaves enough rows on both of its sides."""
    places = np.arange(len(bands))
    blank = places[-1]
    if isinstance(bands, Ranges):
        # A blank counts as the median, and may have one step more.
        median = np.searchsorted(sizes[:-1].cumsum(), sizes[:-1].sum() / 2)
        ranks = np.where(places == blank, median, places)
        steps = np.column_stack([ranks[:, None] >= places[1:-1], places == blank])
    else:
        # With too few rows of its own, a blank counts as any other, and that as the commonest.
        like = places.copy()
        if sizes[-2] < MIN_ROWS:
            like[-2] = sizes.argmax()
        if sizes[blank] < MIN_ROWS:
            like[blank] = like[-2]
        by_rule = []
        for effect in effects[like].T:
            cuts = np.unique(effect)[1:]
            by_rule.append(effect[:, None] >= cuts[:: 1 + len(cuts) // CATEGORY_CUTS])
        steps = np.unique(np.hstack(by_rule), axis=1)
    n_rows = sizes @ steps
    return steps[:, (n_rows >= MIN_ROWS) & (n_rows <= sizes.sum() - MIN_ROWS)].astype(np.float64)


def _signs(bands: Bands, steps: Floats, monotone: Mapping[str, int]) -> np.ndarray:
    """A blank's own step has none, since a blank is neither high nor low."""
    return np.where(steps[:-1].any(axis=0), monotone.get(bands.name, 0), 0)


def _forward_selection(
    rows: BandedRows,
    possible: csr_array,
    feature_of: np.ndarray,
    signs: np.ndarray,
    gains: Floats,
    weights: Floats,
) -> list[int]:
    """Adds the step that explains most of what is left, as long as that is enough."""

    def products(values: Floats) -> Floats:
        """Of each possible step with these values of the rows, [step, ...]."""
        return possible.T @ (rows.one_hot.T @ (values * weights).T)

    # The steps are made orthogonal to those that are chosen, and first to a constant.
    centred = gains - np.average(gains, axis=1, weights=weights)[:, None]
    total = float(np.sum(centred**2 @ weights))
    moments = products(centred)
    masses = products(np.ones(len(weights)))
    basis = [masses / np.sqrt(weights.sum())]
    squares = masses - basis[0] ** 2 + PRIOR_ROWS * weights.mean()
    is_open = np.full(len(signs), True)
    chosen: list[int] = []
    while is_open.any():
        allowed = np.where(moments * signs[:, None] < 0, 0, moments)
        explained = (allowed**2).sum(axis=1) / squares
        is_in_use = np.isin(feature_of, feature_of[chosen])
        if len(set(feature_of[chosen])) == MAX_FEATURES:
            is_open &= is_in_use
        is_enough = explained > total * np.where(is_in_use, MIN_STEP_GAIN, MIN_FEATURE_GAIN)
        if not (is_open & is_enough).any():
            break
        best = int(np.where(is_open & is_enough, explained, 0).argmax())
        is_open[best] = False
        feature = feature_of[best]
        of_feature = [step for step in [*chosen, best] if feature_of[step] == feature]
        of_bands = by_feature(rows.bands, possible[:, of_feature].toarray())[feature]
        if len(np.unique(of_bands[:-1], axis=0)) > MAX_BANDS:
            continue
        chosen.append(best)
        overlaps = products(rows.one_hot @ possible[:, [best]].toarray()[:, 0])
        overlaps -= np.transpose(basis) @ np.array(basis)[:, best]
        norm = np.sqrt(squares[best])
        basis.append(overlaps / norm)
        moments = moments - np.outer(basis[-1], moments[best] / norm)
        squares = np.maximum(squares - basis[-1] ** 2, 1e-12)
    return chosen
