import matplotlib
import numpy as np
import pytest

import ufate
from tests.support.notes import only_aims
from tests.support.stored import S, X, Y
from tests.support.synthetic import lst_of, random_labels


@pytest.mark.parametrize("level", [-0.1, np.nan, "0.1", None])
def test_a_bad_level_is_named(level):
    with pytest.raises(ValueError, match="number from 0 up"):
        lst_of(*random_labels(0, 2, 2)).accuracy_at(level)


def test_a_level_in_per_cent_is_questioned():
    with pytest.warns(UserWarning, match="per cent"):
        lst_of(*random_labels(0, 2, 2)).accuracy_at(5)


@only_aims
def test_the_curves():
    matplotlib.use("agg")
    lst = ufate.label_space_tradeoff(Y, sensitive_features=S, notion="dp")
    dst = ufate.data_space_tradeoff(X, Y, sensitive_features=S, notion="dp", n_jobs=1)
    for curve, method in ((dst, "dst"), (lst, "lst")):
        assert isinstance(curve, ufate.Tradeoff)
        assert (curve.method, curve.small_groups) == (method, [])
        assert " ".join(curve.points).startswith(
            "unfairness accuracy accuracy_low accuracy_high resolved"
        )
        assert 0 < curve.noise_floor <= curve.resolved_from
        low, high = band = curve.interval_at(0.2)
        assert band.low == low <= curve.accuracy_at(0.2) <= high == band.high
        assert curve.accuracy_at(unfairness=[0.2, 1]).shape == (2,)
        for cost in (curve.cost_at(), curve.cost_at(unfairness=0.2)):
            assert tuple(cost) == (cost.estimate, cost.low, cost.high)
            assert 0 <= cost.low <= cost.estimate <= cost.high
        best = curve.unconstrained
        assert best.accuracy_low <= best.accuracy <= best.accuracy_high
        assert best.unfairness_low < best.unfairness < best.unfairness_high
    assert len(lst.plot(ax=dst.plot()).lines) >= 2

    test = dst.test_rows
    assert test.sum() == pytest.approx(360, abs=3)
    accuracy = (dst.classifier(1).predict(X[test]) == Y[test]).mean()
    assert accuracy == pytest.approx(dst.unconstrained.accuracy, abs=0.04)
    first, again = (
        dst.classifier(0.1, seed=3, cautious=False, deterministic=False) for _ in range(2)
    )
    assert list(first.classes_) == ["no", "yes"]
    assert first.predict_proba(X).sum(axis=1) == pytest.approx(1)
    decisions = first.predict(X)
    assert (decisions == again.predict(X)).all()
    assert (decisions != first.predict(X)).any()  # one random stream runs through the calls
    assert (lst.classifier(1, seed=0).predict(Y, sensitive_features=S) == Y).all()
