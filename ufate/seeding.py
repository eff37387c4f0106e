"""Random streams that a seed fixes."""

import numpy as np


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Independent of every other purpose's, and of NumPy's own stream for the seed.

    Data that a user simulated with the same seed would otherwise be split by the very numbers
    that made it, and the test rows would not be a fair sample.
    """
    return np.random.default_rng([seed, *purpose.encode()])
