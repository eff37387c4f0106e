"""Arrays, tensors and data frames as people pass them: the clean result, or the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from scipy import sparse

import ufate
from tests.support.files import CLEAN, N
from tests.support.notes import groups_left_out
from ufate.inputs.encoder import TableEncoder

Y, G = CLEAN["repaid"].to_numpy(), CLEAN["sex"].to_numpy(str)
P = np.where(np.random.default_rng(2).random(N) < 0.8, Y, 1 - Y)
OLD = np.random.default_rng(3).random(N) < 0.5


def gap(y, predicted, groups):
    return ufate.unfairness(y, predicted, sensitive_features=groups, notion="dp")


@pytest.mark.parametrize(
    ("inputs", "groups"),
    [
        ((Y, P, list(torch.tensor((G == "male") * 1))), G),
        ((torch.tensor(Y * 1.0, requires_grad=True), pl.Series(P), pa.chunked_array([G])), G),
        ((pd.Series(Y, pd.MultiIndex.from_arrays([G, range(N)])), pd.Series(P), G), G),
        (
            (
                Y,
                P,
                {
                    "g": pd.Series(G, np.random.default_rng(1).permutation(N) + N),
                    "o": pd.Series(OLD),
                },
            ),
            {"g": G, "o": OLD},
        ),
        ((Y, P, pl.DataFrame({"g": G, "o": OLD})), {"g": G, "o": OLD}),
    ],
)
def test_python_inputs_go_by_position(inputs, groups):
    assert gap(*inputs) == gap(Y, P, groups)


@groups_left_out
def test_what_python_inputs_hide_is_warned_of_or_refused():
    with pytest.warns(UserWarning, match="label 'nan'"):
        gap(Y, P, np.array([np.nan, *G[1:]]))
    with pytest.raises(ValueError, match="different orders"):
        gap(Y, P, {"g": pd.Series(G, np.random.default_rng(1).permutation(N)), "o": pd.Series(OLD)})


def test_data_frames_of_any_library_go_by_column_name():
    rng = np.random.default_rng(4)
    x = pd.DataFrame({"test": Y + rng.normal(0, 0.6, N), "age": rng.integers(18, 80, N)})
    dst = ufate.data_space_tradeoff(pa.table(x), Y, sensitive_features=G, notion="dp", n_jobs=1)
    expected = dst.classifier(1).predict(x)
    assert (expected == Y).mean() > 0.75
    for kind in (pa.table, pl.from_pandas):
        assert list(dst.classifier(1).predict(kind(x[["age", "test"]]))) == list(expected)
    with pytest.raises(ValueError, match="'age' is missing"):
        dst.classifier(1).predict(pl.from_pandas(x[["test"]]))


def test_codes_match_as_text_and_a_column_that_is_all_new_is_named():
    codes = pd.DataFrame({"code": pd.Categorical(10 * P + 5)})
    encoder = TableEncoder.fit(codes)
    np.testing.assert_array_equal(encoder(codes.astype(str))[0], encoder(codes)[0])
    with pytest.warns(UserWarning, match="Nearly all values of the column 'code'"):
        encoder(codes.astype(str) + "x")


def test_a_sparse_matrix_is_its_dense_one():
    x = np.eye(4)[2 * P + OLD]
    dense, other = (
        ufate.UFaTE(epochs=1).fit(each, Y, sensitive_features=G).transform(each)
        for each in (x, sparse.csr_matrix(x))
    )
    np.testing.assert_array_equal(other, dense)
