from itertools import permutations

import numpy as np
import pytest
import torch

from ufate.methods.kernel.dependence import dependence


def test_minibatch_dependence_is_the_u_statistic_over_distinct_rows():
    rng = np.random.default_rng(0)
    z, factor = rng.normal(size=(6, 2)), rng.normal(size=(6, 3))
    on_z, on_s = z @ z.T, factor @ factor.T
    terms = [
        on_z[i, j] * (on_s[i, j] + on_s[k, m] - 2 * on_s[i, k])
        for i, j, k, m in permutations(range(6), 4)
    ]
    assert dependence(torch.tensor(z), torch.tensor(factor)).item() == pytest.approx(np.mean(terms))


def test_dependence_within_strata_is_the_sum_over_those_with_four_rows():
    z, factor = torch.randn(2, 20, 3, generator=torch.Generator().manual_seed(0)).double()
    strata = torch.arange(20) // 9 == torch.arange(3)[:, None]
    expected = sum(dependence(z[rows], factor[rows]) for rows in strata[:2])
    torch.testing.assert_close(dependence(z, factor, strata), expected)


def test_minibatch_dependence_averages_zero_under_independence():
    generator = torch.Generator().manual_seed(0)
    values = torch.stack(
        [
            dependence(
                torch.randn(128, 1, generator=generator),
                torch.eye(96)[torch.randint(96, (128,), generator=generator)],
            )
            for _ in range(1000)
        ]
    )
    # Eq. 4 itself averages about 1/128 here, some 200 standard errors from zero.
    assert values.mean().abs() < 3 * values.std() / 1000**0.5
