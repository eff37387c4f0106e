import numpy as np
import pandas as pd
import pytest

from ufate.inputs.encoder import TableEncoder
from ufate.inputs.features import FeatureParser
from ufate.inputs.values import FileFormat

VALUES = pd.Series(np.random.default_rng(0).normal(size=1000))


def coded(column):
    raw = pd.DataFrame({"x": column})
    table = FeatureParser.fit(raw, FileFormat())(raw)
    return TableEncoder.fit(table)(table)[1][:, 0]


@pytest.mark.parametrize(
    "column",
    [
        1e4 * VALUES + 1e12,
        VALUES.astype("Float64"),
        VALUES.astype(object),
        VALUES.astype(str),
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
