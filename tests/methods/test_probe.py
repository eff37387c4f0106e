import numpy as np

from ufate.methods.probe import Probe


def test_the_probe_learns_a_rule_that_no_line_gives_at_any_scale():
    z = np.random.default_rng(0).normal(size=(2000, 1))
    y = (abs(z[:, 0]) > 0.7).astype(int)
    assert np.mean(Probe.fit(1e-4 * z + 5, y, seed=0).predict(1e-4 * z + 5) == y) > 0.98
