"""Tasks whose posterior p(y, s | x) is known, and the true optimum that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.optimize import linprog
from scipy.special import softmax

from ufate import storage
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs.spec import TaskSpec
from ufate.inputs.target import Classes
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.groups import Groups, Mask
from ufate.metrics.labels import Labels
from ufate.metrics.notion import Notion
from ufate.paper.representative import PointRule, Run
from ufate.paper.trained import with_runs
from ufate.posterior.blend import Blend
from ufate.posterior.encoding import RowEncoder
from ufate.posterior.model import Posterior, PosteriorModel
from ufate.results.study import StudyResult, study_of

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


def notion_of(name: str, shape: tuple[int, ...], gap: str = "max") -> Notion:
    """For classes and groups that are numbered from 0, with 1 as the positive class."""
    y, s = (
        Labels(codes.ravel(), tuple(range(n)))
        for codes, n in zip(np.indices(shape[:2]), shape, strict=False)
    )
    return Notion.of(name, Counts.of(y, s, y.codes), y.names, Groups(s.names), positive=1, gap=gap)


def true_counts(posterior: np.ndarray, proba: np.ndarray) -> Counts:
    """Rows scored by their true posterior, which leaves out the noise of their labels."""
    return Counts.plain(np.tensordot(posterior, proba, (0, 0)))


@dataclass(frozen=True, eq=False)
class KnownModel(PosteriorModel):
    """It looks rows up by their index, so it takes no new ones."""

    rows: np.ndarray

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        return self.rows[features.index]


def unchecked_task(
    x: np.ndarray,
    y: Labels,
    s: Labels,
    parts: np.ndarray,
    weights: np.ndarray | None = None,
    clusters: np.ndarray | None = None,
) -> Task:
    """Of simulated rows, with 1 as the positive class. It spares each trial the builder's time."""
    spec = TaskSpec(target="y", sensitive=[{"column": "s"}])
    return Task(pd.DataFrame(x), Classes(y, positive=1), s, parts, spec, weights, clusters)


def known_posterior(task: Task, rows: np.ndarray) -> Posterior:
    """In place of a fitted one."""
    encoder = RowEncoder.fit(task.features)
    model = KnownModel(task.parser, encoder, [], Blend(*np.ones((3, 1))), rows)
    return Posterior(model, rows)


def study_from(
    task: Task,
    posterior: Posterior,
    options: Options,
    runs: Sequence[Run] = (),
    provenance: storage.Header | None = None,
    rule: PointRule | None = None,
) -> StudyResult:
    """Of a posterior that is known, or was fitted already."""
    frontier = Frontier.solve(task, options, posterior)
    study = study_of(frontier, provenance or storage.provenance({}))
    return with_runs(study, runs, rule)
