import numpy as np
import pytest

import ufate
from tests.support.notes import may_leak
from tests.support.quantities import SQUARED, widest_gap


@may_leak
def test_where_rows_tie_the_refusal_says_so_and_a_randomised_one_is_fair():
    rng = np.random.default_rng(0)
    s, skill = rng.integers(2, size=(2, 1500)), rng.normal(size=(2, 1500))
    x = np.stack([skill + s > 0.5, s], axis=2) * 1.0
    dst = ufate.data_space_tradeoff(x[0], (skill + s)[0], sensitive_features=s[0], **SQUARED)
    with pytest.raises(ValueError, match=r"useful regressor.*Many rows have the same features"):
        dst.classifier(0.2)
    assert widest_gap(dst.classifier(0.2, deterministic=False).predict(x[1]), s[1]) < 0.22
