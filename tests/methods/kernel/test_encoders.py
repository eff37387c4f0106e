from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.linalg import eigh, subspace_angles
from scipy.spatial.distance import cdist, pdist

import ufate
from ufate.metrics.definitions import DEFAULT_NOTIONS as NOTIONS

GAMMA = 1e-4
LAMBDAS = [0, 0.3, 0.7, 0.95]
# The largest angle between our subspace and the textbook's, in radians.
ANGLES = {"float64": 1e-6, "float32": 1e-3}


def encoders_of(x, y, s, notion="dp", **options):
    defaults = {"lambdas": LAMBDAS, "rff_dim": 150, "gamma": GAMMA, "pos_label": 1}
    return ufate.fair_encoders(x, y, sensitive_features=s, notion=notion, **defaults | options)


def phi_of(encoder, x):
    """The encoder's random features, formed again in float64."""
    draw = {k: v.double().cpu().numpy() for k, v in encoder.random_features.state_dict().items()}
    angles = (x - draw["centre"]) @ draw["frequencies"] + draw["phases"]
    return np.sqrt(2 / angles.shape[1]) * np.cos(angles)


def strata_rows(notion, y):
    return {"dp": [y >= 0], "eo": [y == 1], "eoo": [y == c for c in np.unique(y)]}[notion]


def same(labels):
    return np.equal.outer(labels, labels).astype(float)


def hsic_form(phi, kernel):
    centred = phi - phi.mean(axis=0)
    return centred.T @ kernel @ centred / len(phi) ** 2


def textbook(phi, y, kernel_s, notion, lam):
    """Eqs. 14 and 17, from n × n kernel matrices and a dense generalised eigenproblem."""
    gain = hsic_form(phi, same(y))
    penalty = sum(hsic_form(phi[r], kernel_s[np.ix_(r, r)]) for r in strata_rows(notion, y))
    b = (1 - lam) * gain / np.linalg.norm(gain, 2) - lam * penalty / np.linalg.norm(penalty, 2)
    c = np.cov(phi.T, bias=True) + GAMMA * np.eye(phi.shape[1])
    values, vectors = eigh(b, c)
    top = len(np.unique(y)) - 1
    assert values[-top] > 1e-9
    return vectors[:, -top:]


@pytest.mark.parametrize("precision", ANGLES)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("notion", NOTIONS)
def test_matches_the_dense_textbook_solve(leaky, notion, classes, precision):
    x, y, s = leaky(2500, classes)  # more than one chunk
    for encoder in encoders_of(x, y, s, notion, precision=precision):
        expected = textbook(phi_of(encoder, x), y, same(s), notion, encoder.lam)
        assert subspace_angles(encoder.directions.numpy(), expected).max() < ANGLES[precision]


@pytest.mark.parametrize(("decimals", "angle"), [(0, 1e-6), (9, 1e-2)], ids=["whole", "continuous"])
@pytest.mark.parametrize("notion", NOTIONS)
def test_a_gaussian_kernel_on_s_matches_the_textbook(leaky, notion, decimals, angle):
    x, y, s = leaky(1000)
    age = (20 * s + np.random.default_rng(0).uniform(0, 20, len(s))).round(decimals)
    distances = pdist(age[:, None])
    kernel = np.exp(-(np.subtract.outer(age, age) ** 2) / np.median(distances[distances > 0]) ** 2)
    for encoder in encoders_of(x, y, age, notion, sensitive_kernel="gaussian", precision="float64"):
        expected = textbook(phi_of(encoder, x), y, kernel, notion, encoder.lam)
        assert subspace_angles(encoder.directions.numpy(), expected).max() < angle


def test_several_sensitive_columns_mean_their_intersection(leaky):
    x, y, s = leaky(groups=4)
    columns = pd.DataFrame({"sex": np.array(["f", "m"])[s // 2], "old": s % 2 == 1})
    np.testing.assert_allclose(encoders_of(x, y, columns)[2](x), encoders_of(x, y, s)[2](x))


@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-9), ("float32", 1e-4)])
@pytest.mark.parametrize("notion", NOTIONS)
def test_the_constraint_of_eq_9_holds(leaky, notion, precision, tolerance):
    x, y, s = leaky(classes=3)
    for encoder in encoders_of(x, y, s, notion, precision=precision):
        z, u = encoder(x), encoder.directions.numpy()
        np.testing.assert_allclose(
            np.cov(z.T, bias=True) + GAMMA * u.T @ u, np.eye(2), atol=tolerance
        )
        np.testing.assert_allclose(z.mean(axis=0), 0, atol=tolerance)


@pytest.mark.parametrize("notion", NOTIONS)
def test_dependence_on_s_falls_as_lambda_rises(leaky, notion):
    x, y, s = leaky()
    leaks = [
        sum(np.trace(hsic_form(encoder(x)[r], same(s[r]))) for r in strata_rows(notion, y))
        for encoder in encoders_of(x, y, s, notion, lambdas=[0, 0.2, 0.5, 0.8, 0.99])
    ]
    assert all(higher > lower for higher, lower in pairwise(leaks))
    assert leaks[-1] < leaks[0] / 100


@pytest.fixture
def three_threads():
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(1)


def test_threads_that_share_the_rows_match_the_textbook(leaky, three_threads, monkeypatch):
    x, y, s = leaky(classes=3)
    x, y, s = (each[np.argsort(y)] for each in (x, y, s))  # so that their rows differ
    monkeypatch.setattr("ufate.methods.kernel.encoders.CHUNK_ROWS", 100)
    [encoder] = encoders_of(x, y, s, "eoo", lambdas=[0.7], rff_dim=30, precision="float64")
    expected = textbook(phi_of(encoder, x), y, same(s), "eoo", 0.7)
    assert subspace_angles(encoder.directions.numpy(), expected).max() < ANGLES["float64"]

    x[-1, 0] = np.nan
    monkeypatch.setattr("ufate.methods.kernel.encoders.BANDWIDTH_ROWS", 5)  # which miss that row
    with pytest.raises(ValueError, match="missing or infinite"):
        encoders_of(x, y, s, rff_dim=30)
    assert torch.get_num_threads() == 3


def test_random_features_estimate_the_gaussian_kernel_at_the_median_bandwidth(leaky):
    x, y, s = leaky(100)
    phi = encoders_of(x, y, s, rff_dim=1500)[0].random_features(torch.from_numpy(x)).numpy()
    kernel = np.exp(-cdist(x, x, "sqeuclidean") / np.median(pdist(x, "sqeuclidean")))
    assert np.abs(phi @ phi.T - kernel).mean() < 0.03


def test_shifting_and_scaling_the_features_changes_nothing(leaky):
    x, y, s = leaky()
    moved = 1e3 * x + 1e11
    np.testing.assert_allclose(
        encoders_of(moved, y, s)[1](moved), encoders_of(x, y, s)[1](x), atol=1e-3
    )


def test_a_seed_fixes_the_encoders_and_z_rises_with_the_class(leaky):
    x, y, s = leaky()
    first, again, other = (encoders_of(x, y, s, seed=seed)[0](x) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert all(z[y == 1].mean() > z[y == 0].mean() for z in (first, other))


@pytest.mark.parametrize("precision", ANGLES)
def test_with_nothing_to_remove_lambda_changes_nothing(leaky, precision):
    x, y, _ = leaky(700)
    x, y, s = np.tile(x, (2, 1)), np.tile(y, 2), np.repeat([0, 1], 700)
    free, *_, strict = encoders_of(x, y, s, precision=precision)
    np.testing.assert_allclose(strict(x), free(x), atol=1e-6)


@pytest.mark.parametrize("gamma", [1e-5, 1e-3])
@pytest.mark.parametrize("groups", [2, 4])
def test_rounding_errors_are_not_a_direction(leaky, groups, gamma):
    _, y, s = leaky(5000, groups=groups)
    kept, dropped = encoders_of(np.eye(groups)[s], y, s, lambdas=[0, 0.95], gamma=gamma)
    assert kept(np.eye(groups)).std() > 0.5
    assert not dropped(np.eye(groups)).any()


def test_given_the_labels_the_fairest_z_is_y_less_its_groups_mean_and_keeps_y(leaky):
    """Which is why U-FaTE's LST stays at the perfect classifier."""
    _, y, s = leaky(3000)
    labels = np.eye(6)[3 * y + s]
    z = encoders_of(labels, y, s, lambdas=[0.99999], gamma=1e-6)[0](labels)[:, 0]
    residual = y - pd.Series(y).groupby(s).transform("mean")
    np.testing.assert_allclose(z, residual / residual.std(ddof=0), atol=1e-3)
    np.testing.assert_array_equal(z > 0, y)
    assert ufate.unfairness(y, (z > 0) * 1, sensitive_features=s, notion="dp") > 0.3


@pytest.mark.parametrize("names", [range(5), [10, 20, 30, 40, 50], list("edcba")])
def test_an_encoder_finds_columns_by_name(leaky, names):
    x, y, s = leaky(100)
    encoder = encoders_of(table := pd.DataFrame(x, columns=names), y, s)[0]
    np.testing.assert_array_equal(encoder(table.iloc[:, ::-1]), encoder(x))


def test_a_direction_that_costs_more_than_it_gains_is_zero(leaky):
    x, y, _ = leaky()
    kept, dropped = encoders_of(x, y, y, lambdas=[0.4, 0.6])
    assert kept(x).std() > 0.5
    assert not dropped(x).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lambdas": [0, 1]}, r"in \[0, 1\), not 1"),
        ({"lambdas": [-0.1]}, r"in \[0, 1\)"),
        ({"lambdas": [np.nan]}, r"in \[0, 1\)"),
        ({"lambdas": 0.5}, "list of at least one"),
        ({"gamma": 0}, "gamma"),
        ({"gamma": 1e-30}, "too small"),
        ({"rff_dim": 1}, "rff_dim"),
        ({"x": np.ones((5, 2))}, "lengths differ"),
        ({"x": np.ones(40)}, "matrix"),
        ({"x": np.full((40, 2), np.nan)}, "missing or infinite"),
        ({"x": np.full((40, 2), "a")}, "numbers, but holds 'a'"),
        ({"y": np.linspace(0, 1, 40)}, "scores"),
        ({"y": [1, 2] * 20, "notion": "eo", "pos_label": None}, "positive class"),
        ({"s": [3] * 40}, "only one group"),
        ({"s": [3] * 40, "sensitive_kernel": "gaussian"}, "only one group"),
        ({"s": [1, None] * 20, "sensitive_kernel": "gaussian"}, "missing"),
        ({"s": ["a", "b"] * 20, "sensitive_kernel": "gaussian"}, "not a number"),
        ({"device": "gpu"}, "device must be one of"),
    ],
)
def test_bad_input_is_named(leaky, change, message):
    with pytest.raises(ValueError, match=message):
        encoders_of(**dict(zip("xys", leaky(40), strict=True)) | change)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize("precision", ANGLES)
def test_cuda_matches_the_cpu(leaky, precision):
    x, y, s = leaky(classes=3)
    cpu, cuda = (
        encoders_of(x, y, s, "eoo", precision=precision, device=d)[2] for d in ("cpu", "cuda")
    )
    np.testing.assert_allclose(cuda(x), cpu(x), atol=10 * ANGLES[precision])
