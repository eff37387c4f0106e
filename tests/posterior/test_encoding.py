import numpy as np
import pandas as pd
import pytest

from ufate.posterior.encoding import RowEncoder


def test_a_category_gets_a_column_and_an_unseen_one_gets_none():
    table = pd.DataFrame({"job": list("abca"), "age": [1.0, 2, 3, 4], "town": list("xxyy")})
    encoder = RowEncoder.fit(table)
    found = encoder(table.assign(job=list("abcd"))).one_hot.toarray()
    expected = pd.get_dummies(table[["job", "town"]]).to_numpy(float)
    expected[3, 0] = 0
    np.testing.assert_array_equal(found[:, :5], expected)
    np.testing.assert_array_equal(found[:, 5:], encoder.tokens(table)[1])


@pytest.mark.parametrize(("common", "width"), [(10, 200), (300, 301), (1100, 1000)])
def test_many_categories_keep_their_codes_if_they_are_common(common, width):
    codes = np.r_[np.arange(common).repeat(30), common + np.arange(400)]
    table = pd.DataFrame({"job": codes}, dtype="category")
    assert len(np.unique(RowEncoder.fit(table)(table).ordinal)) == width
