import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ufate.posterior.boosting import ClassBoosting, MeanBoosting
from ufate.posterior.encoding import RowEncoder
from ufate.posterior.learners import Fold, LabelledRows
from ufate.posterior.target_encoding import code_means, out_of_fold_means


def test_a_codes_mean_leans_toward_that_of_all_rows_and_an_unseen_one_is_that():
    codes, targets = np.array([0, 0, 1, 1.0]), np.array([[1], [1], [0], [1.0]])
    means = code_means(codes, 3, targets, weights=np.array([1, 1, 4, 2.0]))
    np.testing.assert_allclose(means[:, 0], [(2 + 5) / 12, (2 + 5) / 16, 0.5, 0.5])


def test_a_rows_own_target_never_reaches_its_mean():
    generator = np.random.default_rng(0)
    codes, targets = generator.integers(50, size=400), generator.random((400, 2))
    changed = targets.copy()
    changed[7] += 100
    before, after = (
        out_of_fold_means(codes, 50, each, np.ones(400)) for each in (targets, changed)
    )
    np.testing.assert_array_equal(before[7], after[7])
    assert (before != after).any()


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_boosting_learns_hundreds_of_codes_whose_neighbours_are_alike(n_classes, monkeypatch):
    """Each code has about ten rows, far too few to learn it alone."""
    generator = np.random.default_rng(0)
    codes = generator.integers(400, size=9000)
    effect = 2 * np.sin(codes / 25)
    is_high = generator.random(9000) < expit(effect)
    y = {0: effect + generator.normal(size=9000), 2: is_high * 1, 3: is_high * (1 + codes % 2)}
    table = pd.DataFrame({"job": pd.Categorical(codes)})
    x = RowEncoder.fit(table[:4000])(table)
    shape = (n_classes, 1) if n_classes else ()
    rows = LabelledRows(x, y[n_classes], np.zeros(9000, int), np.ones(9000), shape)
    fold = Fold(rows[np.arange(4000)], np.arange(4000) % 8 == 0, seed=0)

    def squared_error():
        if n_classes:
            errors = 1 - ClassBoosting.fit(fold)(x)[:, 0, 0] - expit(effect)
        else:
            errors = MeanBoosting.fit(fold)(x) - effect
        return np.mean(errors[4000:] ** 2)

    ours = squared_error()
    monkeypatch.setattr("ufate.posterior.boosting.MANY_CODES", 1000)
    assert ours < 0.85 * squared_error()
