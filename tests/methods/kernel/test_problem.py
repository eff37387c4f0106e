import numpy as np
import pandas as pd
import pytest

from ufate.inputs.labels import encode_levels
from ufate.methods.kernel.problem import group_factor


def test_a_rare_second_value_still_gives_a_gaussian_kernel():
    s = encode_levels(pd.Series([0.0] * 5000 + [0.001] + [0.0] * 5000), "s", 500)
    factor = group_factor(s, "gaussian")
    assert (factor @ factor.T)[0, 1] == pytest.approx(np.exp(-1))
