import numpy as np
import pytest

import ufate
from tests.support.synthetic import random_points
from ufate.frontier.envelope import envelope
from ufate.metrics.distance import distance_to_curve

# The paper's Table 1 as published: accuracy, unfairness, distance to the DST and to the LST.
TABLE_1 = {
    "eo": {
        "arl": (93.39, 1.34, 0.448, 0.559),
        "fairhsic": (91.02, 1.33, 0.445, 0.557),
        "optnet-arl": (92.94, 1.70, 0.598, 0.709),
        "dst": (96.17, 0.263, None, 0.133),
        "lst": (100.0, 0.0, None, None),
    },
    "eoo": {
        "arl": (91.60, 3.04, 0.447, 0.71),
        "fairhsic": (93.43, 2.13, 0.236, 0.498),
        "optnet-arl": (93.39, 2.34, 0.284, 0.546),
        "dst": (97.93, 1.126, None, 0.262),
        "lst": (100.0, 0.0, None, None),
    },
    "dp": {
        "arl": (92.49, 6.09, 0.350, 0.351),
        "fairhsic": (91.41, 5.91, 0.329, 0.332),
        "optnet-arl": (93.33, 5.80, 0.316, 0.317),
        "dst": (94.39, 3.082, None, 0.04),
        "lst": (100.0, 3.10, None, None),
    },
}


def test_distance_reproduces_table_1_but_for_its_misprint():
    agreed, differed = 0, {}
    for notion, rows in TABLE_1.items():
        largest = max(row[1] for row in rows.values())
        for method, row in rows.items():
            for curve, printed in zip(("dst", "lst"), row[2:], strict=True):
                if printed is None:
                    continue
                ours = ufate.distance(
                    row[:2], rows[curve][:2], max_unfairness=largest, max_accuracy=100
                )
                if round(ours, 3) == printed:
                    agreed += 1
                else:
                    differed[notion, method, curve] = round(ours, 3)
    assert (agreed, differed) == (20, {("eo", "dst", "lst"): 0.113})


def test_weight_and_a_zero_scale():
    points = (0.9, 0.3), (0.5, 0.1)
    assert ufate.distance(*points, max_unfairness=0.4, weight=1) == pytest.approx(0.5)
    assert ufate.distance(*points, max_unfairness=0.4, weight=0) == pytest.approx(0.4)
    assert ufate.distance(*points, max_unfairness=0) == pytest.approx(0.4 / 2**0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"point": (93.4, 1.3)}, "per cent"),
        ({"point": (0.9, np.nan)}, "accuracy, unfairness"),
        ({"reference": (0.9,)}, "reference must be"),
        ({"max_unfairness": 30}, "per cent"),
        ({"weight": 2}, "weight"),
        ({"max_unfairness": -1}, "max_unfairness"),
        ({"max_accuracy": 0}, "max_accuracy"),
    ],
)
def test_distance_refuses_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        ufate.distance(**{"point": (0.9, 0.1), "reference": (1, 0), "max_unfairness": 0.2} | change)


@pytest.mark.parametrize("seed", range(8))
def test_distance_to_a_curve_is_the_least_along_it(seed):
    curve = envelope(*random_points(seed))
    accuracy, unfairness = np.random.default_rng(seed).random(2)
    grid = np.linspace(0, 1, 100_001)
    squares = (
        0.3 * ((grid - unfairness) / 0.6) ** 2 + 0.7 * (np.interp(grid, *curve) - accuracy) ** 2
    )
    ours = distance_to_curve(accuracy, unfairness, curve, max_unfairness=0.6, weight=0.3)
    assert ours == pytest.approx(np.sqrt(squares.min()), abs=1e-5)
