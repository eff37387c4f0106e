"""Tasks whose posterior p(y, s | x) is known, and the true optimum that follows from it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse
from scipy.optimize import linprog
from scipy.special import softmax

from ufate.core.counts import Counts
from ufate.core.labels import Labels
from ufate.core.notion import Mask, Notion
from ufate.core.task import Task
from ufate.limits.posterior.blend import Blend
from ufate.limits.posterior.coded import RowCoder
from ufate.limits.posterior.model import Posterior

WIDTH = 6


@dataclass(frozen=True)
class Mixture:
    """Smooth: X is a unit Gaussian around a centre for each (class, group)."""

    prior: np.ndarray
    centres: np.ndarray

    @classmethod
    def random(cls, classes: int, groups: int, generator: np.random.Generator) -> Self:
        prior = generator.dirichlet([2] * classes, groups).T * generator.dirichlet([12] * groups)
        by_class, by_group, by_cell = (
            scale * generator.normal(size=(*shape, WIDTH))
            for scale, shape in [(0.45, (classes, 1)), (0.6, (1, groups)), (0.2, prior.shape)]
        )
        return cls(prior, by_class + by_group + by_cell)

    def sample(self, rows: int, generator: np.random.Generator) -> np.ndarray:
        cells = generator.choice(self.prior.size, rows, p=self.prior.ravel())
        return self.centres.reshape(-1, WIDTH)[cells] + generator.normal(size=(rows, WIDTH))

    def posterior(self, x: np.ndarray) -> np.ndarray:
        bias = np.log(self.prior) - (self.centres**2).sum(axis=2) / 2
        return softmax(np.einsum("nd,ysd->nys", x, self.centres) + bias, axis=(1, 2))


@dataclass(frozen=True)
class Steps:
    """Step-like: the posterior is constant on each of 27 boxes, and three columns are noise."""

    boxes: np.ndarray

    @classmethod
    def random(cls, classes: int, groups: int, generator: np.random.Generator) -> Self:
        by_group = generator.dirichlet([0.5] * groups, 27)[:, None]
        scores = (
            1.3 * generator.normal(size=(27, classes, 1))
            + generator.normal(size=(classes, groups)) * 0.7
        )
        return cls(softmax(scores, axis=1) * by_group)

    def sample(self, rows: int, generator: np.random.Generator) -> np.ndarray:
        return generator.random((rows, WIDTH))

    def posterior(self, x: np.ndarray) -> np.ndarray:
        return self.boxes[self.box_of(x)]

    @staticmethod
    def box_of(x: np.ndarray) -> np.ndarray:
        return (3 * x[:, :3]).astype(int) @ [9, 3, 1]


def draw_labels(posterior: np.ndarray, generator: np.random.Generator) -> tuple[np.ndarray, ...]:
    cells = generator.multinomial(1, posterior.reshape(len(posterior), -1)).argmax(axis=1)
    return np.unravel_index(cells, posterior.shape[1:])


def optimum(posterior: np.ndarray, strata: Mask, tolerance: float) -> float:
    """The best accuracy within a `max` gap: the plain linear programme, with a decision a row."""
    distinct, repeats = np.unique(posterior, axis=0, return_counts=True)
    mass = distinct * (repeats / len(posterior))[:, None, None]
    rows, classes, groups = mass.shape
    # After the decisions come each stratum's lowest rate of each class, and each stratum's gap.
    weights = np.einsum("ky,nys->ksn", strata, mass)
    rates = scipy.sparse.kron(
        (weights / weights.sum(axis=2, keepdims=True)).reshape(-1, rows), scipy.sparse.eye(classes)
    )
    lowest = np.kron(np.eye(len(strata)), np.tile(np.eye(classes), (groups, 1)))
    gaps = np.repeat(np.eye(len(strata)), groups * classes, axis=0)
    limits = scipy.sparse.bmat(
        [[-rates, lowest, None], [rates, -lowest, -gaps], [None, None, np.ones((1, len(strata)))]]
    )
    extra = len(strata) * (classes + 1)
    choices = scipy.sparse.kron(scipy.sparse.eye(rows), np.ones((1, classes)))
    best = linprog(
        np.append(-mass.sum(axis=2).ravel(), np.zeros(extra)) * rows,
        limits * rows,
        np.append(np.zeros(2 * len(gaps)), tolerance * len(strata)) * rows,
        scipy.sparse.hstack([choices, scipy.sparse.csr_matrix((rows, extra))]),
        np.ones(rows),
        method="highs-ipm",
    )
    return float(-best.fun) / rows


def notion_of(name: str, shape: tuple[int, ...], gap: str = "max", **options: Any) -> Notion:
    """For classes and groups that are numbered from 0, with 1 as the positive class."""
    y, s = (
        Labels(codes.ravel(), tuple(range(n)))
        for codes, n in zip(np.indices(shape[:2]), shape, strict=False)
    )
    return Notion.of(name, y, s, positive=1, gap=gap, **options)


def true_counts(posterior: np.ndarray, chances: np.ndarray) -> Counts:
    """Rows scored by their true posterior, which leaves out the noise of their labels."""
    return Counts.plain(np.tensordot(posterior, chances, (0, 0)))


def known_posterior(task: Task, rows: np.ndarray) -> Posterior:
    """In place of a fitted one. It has no models, so it takes no new rows."""
    return Posterior(rows, RowCoder.fit(task.features), [], Blend(*np.ones((3, 1))), None)
