import numpy as np
import pytest
import torch

from ufate.methods.gap_penalty import squared_gap


def test_the_gap_penalty_estimates_the_squared_gap_without_a_small_groups_noise():
    generator, rates = torch.Generator().manual_seed(0), torch.tensor([0.3, 0.5, 0.5])
    s = torch.tensor([0] * 240 + [1] * 6 + [2] * 10 + [1] * 50)
    members = torch.eye(3)[s] * (torch.arange(len(s)) < 256)[:, None]  # the last are outside
    selected = (torch.rand(4000, len(s), generator=generator) < rates[s]).long()
    found = np.mean([squared_gap(torch.eye(2)[each], members) for each in selected])
    expected = 2 * ((rates - rates[s[:256]].mean()) ** 2).mean().item()  # for each of two decisions
    assert found == pytest.approx(expected, abs=0.005)  # the noise alone would add 0.045
