import numpy as np

from ufate.zoo.scoring import by_probe


def test_a_probe_that_chooses_its_penalty_overfits_less_than_the_papers():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4400)
    x = rng.normal(size=(4400, 300)) + 0.12 * y[:, None]
    fitted = x[:400], y[:400], np.arange(400) < 80, x[400:]
    chosen, papers = (np.mean(by_probe(*fitted, c) == y[400:]) for c in (None, 1))
    assert chosen > papers + 0.02
