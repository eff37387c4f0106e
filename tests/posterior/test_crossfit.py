"""The cross-fitted posterior: which rows and learners each model gets, and what follows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic import Mixture, Steps, draw_labels
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.split import assign_folds
from ufate.posterior import crossfit, model
from ufate.posterior.crossfit import HALVED, FitSettings, fit_posterior
from ufate.posterior.learners import Linear
from ufate.posterior.model import Posterior


def task_of(kind, rows, test_rows=0):
    rng = np.random.default_rng(0)
    x = (known := kind.random(2, 2, rng)).sample(rows, rng)
    return task_of_arrays(
        pd.DataFrame(x).add_prefix("x"), *draw_labels(known.posterior(x), rng), test_rows=test_rows
    )


def test_a_folds_models_are_neither_fitted_to_the_rows_that_they_predict_nor_stopped_by_them():
    rng = np.random.default_rng(0)
    x = (known := Steps.random(2, 2, rng)).sample(800, rng)
    y, s = draw_labels(known.posterior(x), rng)
    first = fit_posterior(task_of_arrays(x, y, s, test_rows=0), FitSettings(n_jobs=1), ())
    # Shuffling the features among one fold's rows keeps the folds, and each column's scale.
    predicted = assign_folds(y, s, 5, 0) == 0
    other = x.copy()
    other[predicted] = rng.permutation(x[predicted])
    second = fit_posterior(task_of_arrays(other, y, s, test_rows=0), FitSettings(n_jobs=1), ())
    rows = first.model.encoder(first.model.reader.of_arrays(x))
    for name, fitted in first.model.folds[0].items():
        np.testing.assert_array_equal(fitted(rows), second.model.folds[0][name](rows))
    assert not np.allclose(
        first.model.folds[1]["Linear"](rows), second.model.folds[1]["Linear"](rows)
    )


def test_weights_shape_the_posterior_as_repeated_rows_would():
    rng = np.random.default_rng(0)
    x, y, s = rng.integers(2, size=(3, 3000))
    weights = np.where((x == 1) & (y == 1), 4, 1)
    found = fit_posterior(
        task_of_arrays(x, y, s, sample_weight=weights, test_rows=0),
        FitSettings(n_jobs=1),
        (),
    ).rows
    assert [found[x == each, 1].sum(axis=1).mean() for each in (0, 1)] == pytest.approx(
        [0.5, 0.8], abs=0.03
    )


def test_the_order_of_the_columns_changes_nothing():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"b": rng.normal(size=300), "job": rng.choice(["x", "y"], 300)})
    table["a"] = rng.normal(size=300)
    y, s = table["a"] + rng.normal(size=300) > 0, table["b"] + rng.normal(size=300) > 0
    one, other = (
        fit_posterior(task_of_arrays(x, y, s, test_rows=0), FitSettings(n_jobs=1), ()).rows
        for x in (table, table.iloc[:, ::-1])
    )
    assert np.array_equal(one, other)


@pytest.mark.parametrize(("kind", "kept"), [(Mixture, "Linear"), (Steps, "Tree")])
def test_the_trial_keeps_the_learner_that_suits_the_task_and_spares_the_network(kind, kept):
    learners = fit_posterior(task_of(kind, 10000), FitSettings(n_jobs=2), ()).model.folds[0]
    assert kept in learners
    assert "Network" not in learners


def test_a_large_table_is_fitted_in_part_and_scored_whole_unless_the_fit_is_thorough(monkeypatch):
    task, sizes, fit = task_of(Mixture, 3000, 0.3), [], Linear.fit
    monkeypatch.setattr(crossfit, "LEARNERS", {"Linear": Linear})
    monkeypatch.setattr(Linear, "fit", lambda fold: sizes.append(len(fold.rows)) or fit(fold))
    for owner, name, value in [
        (crossfit, "MANY_ROWS", 1000),
        (crossfit, "MAX_BLENDING_ROWS", 500),
        (model, "ROWS_AT_ONCE", 128),
        (Linear, "MAX_ROWS", 800),
    ]:
        monkeypatch.setattr(owner, name, value)
    posterior = fit_posterior(task, FitSettings(n_jobs=2), [HALVED])
    assert sizes == [800] * 3 + [400] * 2

    test = task.rows("test")
    fold_of = assign_folds(task.y.codes[~test], task.s.codes[~test], 3, 0)
    for k, fold in enumerate(posterior.model.folds):
        own = replace(posterior.model, folds=[fold])(task.features[~test][fold_of == k])
        np.testing.assert_allclose(posterior.rows[~test][fold_of == k], own, atol=1e-6)
    np.testing.assert_allclose(
        posterior.rows[test], posterior.model(task.features[test]), atol=1e-6
    )

    sizes.clear()
    fit_posterior(task, FitSettings(seed=0, n_jobs=1, thorough=True), ())
    assert sizes == pytest.approx([0.8 * np.sum(~test)] * 5, abs=1)


def test_a_thorough_fit_tries_no_learner_and_keeps_them_all(monkeypatch):
    monkeypatch.setattr(crossfit, "MIN_ROWS_FOR_A_TRIAL", 100)
    task = task_of(Mixture, 600)
    quick, thorough = (
        fit_posterior(task, FitSettings(seed=0, n_jobs=2, thorough=t), ()) for t in (False, True)
    )
    assert list(thorough.model.folds[0]) == [
        "Tree",
        "Linear",
        "ClassBoosting",
        "GroupBoosting",
        "Network",
    ]
    assert len(quick.model.folds[0]) < 5


def test_the_trial_keeps_the_network_where_the_truth_is_smooth_and_not_linear():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 6))
    y = x[:, :3].sum(axis=1) * x[:, 3:].sum(axis=1) + rng.logistic(size=6000) > 0
    posterior = fit_posterior(
        task_of_arrays(x, y, rng.integers(2, size=6000), test_rows=0),
        FitSettings(n_jobs=2),
        (),
    )
    assert (
        dict(zip(posterior.model.folds[0], posterior.model.blend.class_weights, strict=True))[
            "Network"
        ]
        > 0.5
    )


def test_a_stored_model_with_both_factors_of_boosting_opens_and_decides_alike(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("ufate.storage.FORMAT", 2)
    task = task_of(Steps, 600)
    fitted = fit_posterior(task, FitSettings(n_jobs=2), ())
    classes, groups = (fitted.model.folds[0][name] for name in ("ClassBoosting", "GroupBoosting"))
    both = replace(classes, texts=[classes.texts[0], groups.texts[1]])
    blend = replace(fitted.model.blend, class_weights=np.ones(1), group_weights=np.ones(1))
    older = replace(fitted.model, folds=[{"Boosting": both}], blend=blend)
    replace(fitted, model=older).save(tmp_path / "posterior", {})
    found, x = (
        Posterior.load(tmp_path / "posterior").model(task.features),
        older.encoder(task.features),
    )
    np.testing.assert_allclose(found.sum(axis=2), classes(x).sum(axis=2))
    np.testing.assert_allclose(found[:, 0, 0] / found[:, 0, 1], np.divide(*groups(x)[:, 0].T))
