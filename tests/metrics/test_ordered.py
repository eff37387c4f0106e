import numpy as np
import pytest
from scipy.special import expit

import ufate
from tests.support.quantities import SQUARED, widest_gap


@pytest.mark.parametrize("seed", range(4))
def test_the_gap_is_kolmogorov_and_smirnovs_and_whole_weights_are_copies(seed):
    rng = np.random.default_rng(seed)
    s, y, weights = rng.integers(3, size=400), rng.normal(size=400), rng.integers(1, 4, 400)
    scores = (rng.normal(size=400) * (1 + s) + 0.3 * s).round(seed)  # with ties, or without
    gap = ufate.unfairness(y, scores, sensitive_features=s, **SQUARED)
    assert gap == pytest.approx(widest_gap(scores, s))
    weighted = ufate.unfairness(y, scores, sensitive_features=s, sample_weight=weights, **SQUARED)
    assert weighted == pytest.approx(widest_gap(scores.repeat(weights), s.repeat(weights)))


def test_with_two_classes_a_notion_conditions_on_them():
    rng = np.random.default_rng(0)
    s, y = rng.integers(2, size=(2, 600))
    scores = expit(rng.normal(size=600) + y + s * (1 - y))
    each = [widest_gap(scores[y == label], s[y == label]) for label in (0, 1)]
    for notion, expected in {"fpr": each[0], "eo": each[1], "eoo": np.mean(each)}.items():
        found = ufate.unfairness(y, scores, sensitive_features=s, notion=notion, utility="squared")
        assert found == pytest.approx(expected)
