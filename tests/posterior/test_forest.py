import lightgbm
import numpy as np
import pytest

from ufate.posterior.forest import Forest


@pytest.mark.parametrize(
    ("n_labels", "leaves", "least"), [(2, 32, 5), (3, 7, 5), (2, 4, 5000)], ids=str
)
def test_the_forest_gives_lightgbms_own_scores(n_labels, leaves, least):
    rng = np.random.default_rng(0)
    x = np.column_stack(
        [rng.integers(3, size=3000), rng.integers(150, size=3000), rng.normal(size=(3000, 2))]
    ).astype(np.float32)
    x[::3, 3] = 0
    effects = rng.normal(size=150)[x[:, 1].astype(int)] + (x[:, 0] == 1) * x[:, 2] + x[:, 3]
    settings = {"objective": "multiclass", "num_class": 3} if n_labels > 2 else {}
    settings |= {"num_leaves": leaves, "min_data_in_leaf": least, "min_data_per_group": 5}
    labels = effects.argsort().argsort() * n_labels // len(x)
    model = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1} | settings,
        lightgbm.Dataset(x, labels, categorical_feature=[0, 1]),
        20,
    )
    unseen = [[-1, -1, 0, 0], [3, 150, 1e9, -1e9], [40, 199, -1e9, 1e-36]]
    new = np.vstack([x, unseen], dtype=np.float32)
    expected = model.predict(new, raw_score=True).reshape(len(new), -1)
    np.testing.assert_allclose(Forest.of(model.model_to_string())(new), expected, atol=1e-12)
