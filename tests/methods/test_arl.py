import numpy as np
import pytest
import torch

from tests.support.training import settings_of
from ufate.methods.arl import ARL
from ufate.methods.extractors import Frozen
from ufate.methods.kernel.problem import Problem


@pytest.mark.parametrize("seed", range(3))
def test_an_adversary_that_has_long_had_nothing_to_find_still_finds_a_leak(seed):
    torch.manual_seed(seed)
    groups, options = 90, settings_of("arl", "dp", 0.5)["options"] | {"dim": 1}
    method = ARL(Frozen(1), Problem(torch.ones(1, 2), torch.eye(groups)), lam=0.5, **options)
    method.start(None)
    for _ in range(300):
        method.leak(torch.randn(128, 1), torch.randint(groups, (128,)), 0)
    for _ in range(40):
        s = torch.randint(groups, (128,))
        leak = method.leak(2.0 * (s[:, None] % 2) - 1, s, 0)
    assert -leak.item() == pytest.approx(np.log(groups / 2), abs=0.2)  # Z tells one bit of S
