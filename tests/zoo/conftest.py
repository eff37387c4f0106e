import pytest
import torch


@pytest.fixture
def no_initial_values(monkeypatch):
    """On the meta device they take nearly all of the time."""
    for name in ("normal_", "uniform_", "erfinv_", "clamp_", "mul_", "add_", "div_"):
        monkeypatch.setattr(torch.Tensor, name, lambda tensor, *_, **__: tensor)
