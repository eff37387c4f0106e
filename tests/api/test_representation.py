import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ufate
from tests.support.notes import may_leak, unseen_values
from tests.support.stored import S, X, Y
from tests.support.tables import payroll
from ufate.methods.rows import Rows
from ufate.metrics.definitions import DEFAULT_NOTIONS as NOTIONS

SMALL = {"rff_dim": 64, "epochs": 4, "batch_size": 256, "hidden": 32, "width": 16}


def fitted(x, y, s, **options):
    return ufate.UFaTE(**SMALL | options).fit(x, y, sensitive_features=s)


@pytest.mark.slow
@pytest.mark.parametrize("solve", ["epoch", "step"])
@pytest.mark.parametrize("notion", NOTIONS)
def test_lambda_buys_fairness_on_fresh_rows(leaky, notion, solve):
    # A weak signal, so that the most accurate classifier leans on the group under every notion.
    train, (x, y, s) = (leaky(8000, groups=2, seed=seed, strength=0.6) for seed in (0, 1))
    free, fair = (fitted(*train, lam=lam, notion=notion, solve=solve) for lam in (0, 0.97))
    before, after = (
        ufate.unfairness(y, model.predict(x), sensitive_features=s, notion=notion)
        for model in (free, fair)
    )
    assert free.score(x, y) > LogisticRegression().fit(*train[:2]).score(x, y) - 0.01
    assert after < before / 3
    assert fair.score(x, y) > 0.6


def test_three_classes(leaky):
    train, (x, y, _) = leaky(4000, classes=3), leaky(4000, classes=3, seed=1)
    model = fitted(*train, lam=0, notion="eoo")
    assert model.transform(x).shape == (4000, 2)
    assert model.score(x, y) > LogisticRegression().fit(*train[:2]).score(x, y) - 0.02


def test_the_gradient_steps_learn_what_the_solver_alone_cannot():
    rng = np.random.default_rng(0)
    x, s = rng.normal(size=(6000, 20)), rng.integers(2, size=6000)
    y = x[:, 0] * x[:, 1] > 0
    frozen, trained = (
        fitted(x[:4000], y[:4000], s[:4000], lam=0, epochs=25, learning_rate=rate).score(
            x[4000:], y[4000:]
        )
        for rate in (1e-12, 1e-2)
    )
    assert frozen < 0.65 < 0.9 < trained


@pytest.mark.parametrize("notion", NOTIONS)
def test_the_loss_is_the_objective_that_the_solver_maximises(leaky, notion):
    x, y, s = leaky(20_000, strength=0.6)
    model = fitted(x, y, s, notion=notion, lam=0.1, epochs=1)
    network, rows = (
        model.model_,
        Rows.of(model.encoder_(model.parser_.of_arrays(x)), y, s, torch.device("cpu")),
    )
    with torch.no_grad():
        phi = network.random_features(network.features(rows)).double().numpy()
        network._forget()
        loss = network.loss(rows).item()

    def covariance(labels, rows):
        return (phi[rows] - phi[rows].mean(axis=0)).T @ np.eye(3)[labels[rows]] / rows.sum()

    strata = {"dp": [y >= 0], "eo": [y == 1], "eoo": [y == 0, y == 1]}[notion]
    sides = covariance(y, y >= 0), np.hstack([covariance(s, rows) for rows in strata])
    u = network.directions.numpy()
    utility, leak = (np.sum((u.T @ side) ** 2) / np.linalg.norm(side, 2) ** 2 for side in sides)
    assert leak > 0.02 * utility  # or its sign would not show
    assert loss == pytest.approx(0.1 * leak - 0.9 * utility, rel=0.002)


def test_the_final_encoder_meets_eq_9(leaky):
    x, y, s = leaky(classes=3)
    model = fitted(x, y, s, notion="eoo")
    u = model.model_.directions.numpy()
    covariance = np.cov(model.transform(x).T, bias=True)
    np.testing.assert_allclose(covariance + model.gamma * u.T @ u, np.eye(2), atol=1e-3)


@pytest.mark.parametrize("kernel", ["categorical", "gaussian"])
def test_the_label_space_form_is_an_oracle(leaky, kernel):
    x, y, s = leaky()
    noise = np.random.default_rng(0).normal(size=x.shape)
    model = fitted(noise, y, s, space="label", notion="eoo", lam=0.9, sensitive_kernel=kernel)
    assert (model.predict(noise[::-1], y, sensitive_features=s) == y).all()
    with pytest.raises(ValueError, match="pass y and sensitive_features"):
        model.predict(noise)


def test_a_seed_fixes_the_model_and_leaves_torch_alone(leaky):
    x, y, s = leaky()
    state = torch.get_rng_state()
    first, again, other = (fitted(x, y, s, seed=seed).predict_proba(x) for seed in (3, 3, 4))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("solve", ["epoch", "step"])
@may_leak
def test_minibatches_may_lack_a_group_or_a_stratum(solve):
    rng = np.random.default_rng(0)
    y, s = (np.arange(400) < 12).astype(int), rng.choice(3, 400, p=[0.9, 0.08, 0.02])
    x = rng.normal(size=(400, 3)) + 6 * y[:, None]
    model = fitted(x, y, s, notion="eoo", batch_size=8, epochs=2, lam=0.1, solve=solve)
    assert model.score(x, y) > 0.99


def test_when_y_is_s_a_high_lambda_leaves_the_constant_classifier(leaky):
    x, y, _ = leaky()
    assert set(fitted(x, y, y, lam=0.9).predict(x)) == {np.bincount(y).argmax()}


@unseen_values
def test_mixed_tables_and_text_labels():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "job": rng.choice(["cook", "nurse", None], 2000),
            "income": np.where(rng.random(2000) < 0.3, np.nan, rng.normal(5e4, 1e4, 2000)),
            "constant": 1.0,
        }
    )
    y = np.where((table["job"] == "nurse") ^ table["income"].isna(), "hire", "pass")
    model = fitted(table, y, rng.integers(2, size=2000), lam=0, epochs=10)
    assert model.score(table[table.columns[::-1]], y) > 0.99
    assert set(model.predict(table.assign(job="pilot"))) <= {"hire", "pass"}
    with pytest.raises(ValueError, match="'job' is missing"):
        model.predict(table.drop(columns="job"))


def test_it_is_a_scikit_learn_estimator(leaky):
    x, y, s = leaky()
    model = clone(ufate.UFaTE(**SMALL)).set_params(lam=0.1)
    with pytest.raises(NotFittedError):
        model.predict(x)
    pipeline = make_pipeline(StandardScaler(), model, LogisticRegression()).set_output(
        transform="pandas"
    )
    assert pipeline.fit(x, y, ufate__sensitive_features=s).score(x, y) > 0.85


def test_a_loss_that_is_not_finite_fails(leaky):
    with pytest.raises(FloatingPointError, match="loss is not finite"):
        fitted(*leaky(), learning_rate=1e30)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lam": 1}, r"in \[0, 1\)"),
        ({"notion": "parity"}, "notion must be"),
        ({"solve": "never"}, "solve must be"),
        ({"space": "lst"}, "space must be"),
        ({"epochs": 0}, "epochs"),
        ({"batch_size": 2}, "batch_size"),
        ({"y": [0] * 40}, "only one class"),
        ({"s": [0] * 40}, "only one group"),
        ({"y": [0, None] * 20}, "'y' is missing in 20"),
        ({"s": [0, 1]}, "lengths differ"),
        ({"y": np.linspace(0, 1, 40)}, "scores"),
        ({"y": ["a", "b"] * 20, "notion": "eo"}, "positive class"),
        ({"x": np.full((40, 1), np.inf)}, "infinit"),
    ],
)
def test_bad_input_is_named(leaky, change, message):
    with pytest.raises(ValueError, match=message):
        fitted(**dict(zip("xys", leaky(40), strict=True)) | change)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize("space", ["data", "label"])
def test_cuda_matches_the_cpu(leaky, space):
    x, y, s = leaky()
    cpu, cuda = (
        fitted(x, y, s, space=space, device=device).transform(x, y, sensitive_features=s)
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(cuda, cpu, atol=0.05)


@pytest.mark.usefixtures("quick_learners")
def test_ufate_is_a_routed_step_with_feature_names():
    x, y, s = payroll()
    with sklearn.config_context(enable_metadata_routing=True):
        steps = make_pipeline(ufate.UFaTE(lam=0.1), LogisticRegression())
        steps.set_output(transform="pandas").fit(x, y, sensitive_features=s)
        assert steps.score(x, y) > 0.75
    assert list(steps[0].feature_names_in_) == list(x)
    assert list(steps[1].feature_names_in_) == ["z0"]


def test_the_representations():
    model = ufate.UFaTE(lam=0.1, notion="eoo", batch_size=64).fit(X, Y, sensitive_features=S)
    assert model.transform(X).shape == (1200, 1)
    assert (model.predict(X) == Y).mean() > 0.75
    features = np.column_stack([X["income"] / 10, S == "m"])
    encoders = ufate.fair_encoders(features, Y, sensitive_features=S, notion="dp", lambdas=[0, 0.9])
    free, fair = (abs(np.corrcoef(each(features)[:, 0], S == "m")[0, 1]) for each in encoders)
    assert fair < free / 2
