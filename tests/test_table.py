import numpy as np
import pandas as pd
import pytest

from ufate.inputs.encoder import TableEncoder

VALUES = pd.Series(np.random.default_rng(0).normal(size=1000))


def coded(column):
    table = pd.DataFrame({"x": column})
    return TableEncoder.fit(table)(table)[1][:, 0]


@pytest.mark.parametrize(
    "column",
    [
        1e4 * VALUES + 1e12,
        VALUES.astype("Float64"),
        VALUES.astype(object),
        pd.to_timedelta(VALUES, unit="D"),
        pd.Timestamp("2020-01-01") + pd.to_timedelta(VALUES, unit="D"),
        pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(VALUES, unit="D"),
    ],
)
def test_a_quantity_is_coded_alike_in_any_unit_and_dtype(column):
    np.testing.assert_allclose(coded(column), coded(VALUES), atol=1e-5)


def test_a_sentinel_does_not_flatten_its_column():
    with_sentinels = coded(VALUES.mask(VALUES.index < 10, 1e12))
    np.testing.assert_allclose(with_sentinels[10:], coded(VALUES)[10:], atol=0.1)


def test_missing_and_unseen_categories_share_a_token_of_their_own():
    encoder = TableEncoder.fit(pd.DataFrame({"p": ["b", "a"], "q": ["a", None]}))
    tokens, _ = encoder(pd.DataFrame({"p": ["a", "b", "c", None], "q": ["a", None, "a", "b"]}))
    assert tokens.T.tolist() == [[1, 2, 0, 0], [4, 3, 4, 3]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (VALUES.astype(object).mask(VALUES.index == 0, "?").to_frame("x"), r"as text, beside '\?'"),
        (VALUES.astype(str).to_frame("x"), "numbers as text"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "more than one column named 'x'"),
    ],
)
def test_bad_columns_are_named(table, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder.fit(table)
