import numpy as np
from scipy.special import softmax

from benchmarks.synthetic import Mixture
from tests.support.learners import divergence, world
from ufate.posterior.blend import Blend


def test_the_blend_calibrates_a_good_family_and_ignores_a_useless_one():
    truth, fold = world(Mixture)
    overconfident = softmax(2 * np.log(truth), axis=(1, 2))
    useless = np.random.default_rng(0).permutation(truth)
    blend = Blend.fit([overconfident, useless], fold.rows, fold.rows.totals)
    assert max(blend.class_weights[1], blend.group_weights[1]) < 0.05
    assert divergence(truth, blend([overconfident, useless])) < divergence(truth, overconfident) / 3
