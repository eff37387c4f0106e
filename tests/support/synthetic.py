"""Small made-up tasks whose truth is known."""

import numpy as np
from scipy.special import expit

import ufate
from benchmarks.synthetic import Mixture, draw_labels, known_posterior, study_from, true_counts
from ufate import Study
from ufate.frontier.options import Options
from ufate.inputs.arrays import task_of_arrays


def known_task(shares=(1, 1), rows=4000, shift=0.8, slope=2.0, bias=0.0, seed=0):
    """X is a skill that depends on the group, and the posterior is known."""
    rng, prior = np.random.default_rng(seed), np.divide(shares, np.sum(shares))
    s = np.append(np.arange(len(prior)), rng.choice(len(prior), rows - len(prior), p=prior))
    centres = shift * (np.arange(len(prior)) % 2)
    x = rng.normal(centres[s])
    groups, probability = (
        prior * np.exp(-((x[:, None] - centres) ** 2) / 2),
        expit(slope * x + bias),
    )
    posterior = (
        np.column_stack([1 - probability, probability])[:, :, None]
        * (groups / groups.sum(axis=1, keepdims=True))[:, None]
    )
    names = np.array([f"group {index}" for index in range(len(prior))])
    return task_of_arrays(x, (rng.random(rows) < probability) * 1, names[s]), posterior


def known_study(task, posterior, **options):
    options = Options(**{"notions": ["dp"]} | options)
    return Study(study_from(task, known_posterior(task, posterior), options))


def mixture_rows(kind=Mixture, classes=2, groups=3, rows=6000, seed=0):
    rng = np.random.default_rng([classes, groups, 7])
    world = kind.random(classes, groups, rng)
    rng = np.random.default_rng(seed)
    x = world.sample(rows, rng)
    return x, world.posterior(x), *draw_labels(world.posterior(x), rng)


def true_score(posterior, proba, notion):
    counts = true_counts(posterior, proba)
    return counts.accuracy, notion.unfairness(counts)


def curves_of(x, y, s, **options):
    return ufate.data_space_tradeoffs(x, y, sensitive_features=s, **{"n_jobs": 1} | options)


LENDING = {(1, 1): 1, (0, 1): -5}


def known_rows(kind=Mixture, rows=1500, seed=3):
    rng = np.random.default_rng(seed)
    x = (known := kind.random(2, 3, rng)).sample(rows, rng)
    return x, known.posterior(x), *draw_labels(known.posterior(x), rng)


def random_points(seed):
    rng = np.random.default_rng(seed)
    # Rounded, so that there are ties on both axes.
    return np.append(0, rng.random(12).round(1)), np.append(0.4, rng.uniform(0.3, 1, 12).round(1))


def random_labels(seed, classes, groups, n=900):
    rng = np.random.default_rng(seed)
    s = rng.choice(groups, n, p=rng.dirichlet([8] * groups))
    return rng.multinomial(1, rng.dirichlet([2] * classes, groups)[s]).argmax(axis=1), s


def lst_of(y, s, notion="dp", **options):
    return ufate.label_space_tradeoff(
        y, sensitive_features=s, notion=notion, pos_label=1, **options
    )


def random_case(seed, classes=2):
    rng = np.random.default_rng(seed)
    groups = rng.integers(2, 8)
    s = rng.integers(groups, size=600)
    y = rng.integers(classes, size=600)
    guess = rng.integers(classes, size=600)
    return y, np.where(rng.random(600) < rng.random(groups)[s], y, guess), s
