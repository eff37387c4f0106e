import numpy as np
import pytest
import torch

# The problems here are small, and threads would only wait for each other.
torch.set_num_threads(1)


@pytest.fixture
def leaky():
    """Makes (features, y, s), where y depends on s and the features reveal both."""

    def make(n=1500, classes=2, groups=3, seed=0, strength=2):
        rng = np.random.default_rng(seed)
        s = rng.integers(groups, size=n)
        y = np.where(rng.random(n) < 0.4, s % classes, rng.integers(classes, size=n))
        signal = np.eye(classes)[y] * strength + np.outer(s, np.arange(classes))
        hints = np.column_stack([signal, np.eye(groups)[s] * 3])
        return hints + rng.normal(size=hints.shape), y, s

    return make
