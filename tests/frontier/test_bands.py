import numpy as np
import pandas as pd
import pytest

from ufate.frontier.bands import Categories, Ranges, roundest


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (41_300, 42_900, 42_000),
        (36_000, 52_000, 50_000),
        (0, 1, 1),
        (36, 37, 37),
        (0.29, 0.3, 0.3),
        (0.3, 0.37, 0.35),
        (-3.2, 0.4, 0),
        (-27, -18, -20),
        (1.1e-9, 2.3e-9, 2e-9),
        (1e15, 1e15 + 1, 1e15 + 1),
    ],
)
def test_an_edge_has_the_fewest_digits_that_part_two_values(low, high, expected):
    assert roundest(low, high) == expected


def test_a_column_of_mostly_zeros_gets_edges_among_the_rest():
    gains = np.r_[np.zeros(9700), np.linspace(1000, 20_000, 300)]
    edges = Ranges.of(pd.Series(gains, name="gain")).edges
    assert 0 < edges[0] <= 1000
    assert np.sum((edges > 2000) & (edges < 19_000)) >= 10


@pytest.mark.parametrize("dtype", ["float32", "float64", "Float64"])
def test_a_value_on_an_edge_is_in_the_band_above_in_any_precision(dtype):
    bands = Ranges("x", np.array([0.1, 0.7]))
    table = pd.DataFrame({"x": pd.Series([0.09, 0.1, 0.69, 0.7, None], dtype=dtype)})
    assert bands.places(table).tolist() == [0, 1, 1, 2, 3]


def test_a_category_that_is_called_missing_is_not_a_blank():
    bands = Categories("job", ["missing", "7"])
    table = pd.DataFrame({"job": pd.Categorical(["missing", None, "new", 7.0])})
    assert bands.places(table).tolist() == [0, 3, 2, 1]
    assert bands.lines(np.array([5, 0, 0, 9])) == [
        ("“7”, any other", 0),
        ("“missing”", 5),
        ("missing", 9),
    ]
