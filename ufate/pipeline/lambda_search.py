"""Where to put a method's values of λ, so that their gaps spread evenly over what it reaches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ufate.metrics.intervals import Floats
from ufate.paper.comparison import USEFUL

SMALL_ODDS = 0.01  # below these odds of λ the search is linear, and above them logarithmic


class Trial(NamedTuple):
    """How one value of λ did on the validation rows."""

    unfairness: float
    gain: float  # of the utility, over the best constant decision


def search(
    trial: Callable[[float], Trial], start: Sequence[float], trials: int
) -> dict[float, Trial]:
    """Tries the λ in `start`, and then bisects between the neighbours whose gaps differ most."""
    tried = {lam: trial(lam) for lam in start}
    while len(tried) < trials:
        lambdas, gaps = _least_so_far(tried)
        positions = _position(lambdas)
        middles = _lambdas_at((positions[:-1] + positions[1:]) / 2)
        # The largest fall in the gap first. Of equal ones, as where it is flat, the widest in λ.
        order = np.lexsort((-np.diff(positions), np.diff(gaps)))
        untried = [middles[index] for index in order if middles[index] not in tried]
        if not untried:
            break
        tried[untried[0]] = trial(untried[0])
    return dict(sorted(tried.items()))


def spread(tried: dict[float, Trial], points: int) -> list[float]:
    """Values of λ with evenly spaced gaps, up to the fairest λ that still gains over a constant."""
    best_gain = max(trial.gain for trial in tried.values())
    useful = {lam: trial for lam, trial in tried.items() if trial.gain >= USEFUL * best_gain}
    if not useful:
        useful = tried
    lambdas, gaps = _least_so_far(useful)
    if gaps[0] == gaps[-1]:  # λ does not lower the gap, so the values are spread by position
        first, last = _position([min(tried), max(useful)])
        positions = np.linspace(first, last, points).tolist()
    else:
        positions = [
            _first_reaching(target, _position(lambdas), gaps)
            for target in np.linspace(gaps[0], gaps[-1], points)
        ]
    return sorted(set(_lambdas_at(positions)))


def _least_so_far(tried: dict[float, Trial]) -> tuple[list[float], Floats]:
    """The sorted λ, and the least gap up to each. A gap that rises again reaches nothing new."""
    lambdas = sorted(tried)
    return lambdas, np.minimum.accumulate([tried[lam].unfairness for lam in lambdas])


def _first_reaching(target: float, positions: Floats, gaps: Floats) -> float:
    """The position at which the gap first falls to the target, by interpolation."""
    after = int(np.argmax(gaps <= target))
    ends = [after, max(after - 1, 0)]
    return float(np.interp(target, gaps[ends], positions[ends]))


def _position(lambdas: ArrayLike) -> Floats:
    """On the scale on which the search bisects."""
    return np.log1p(np.divide(lambdas, np.subtract(1, lambdas)) / SMALL_ODDS)


def _lambdas_at(positions: ArrayLike) -> list[float]:
    """The inverse of `_position`, rounded."""
    odds = SMALL_ODDS * np.expm1(positions)
    return [_rounded(lam) for lam in odds / (1 + odds)]


def _rounded(lam: float) -> float:
    """To three significant digits of λ or of 1 − λ, whichever is less."""
    if lam < 0.5:
        return float(f"{lam:.3g}")
    return round(1 - float(f"{1 - lam:.3g}"), 12)
