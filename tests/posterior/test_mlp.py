import numpy as np
from sklearn.neural_network import MLPClassifier

from ufate.posterior.mlp import MLP


def test_the_perceptron_takes_the_steps_that_scikit_learns_does(leaky):
    x, y, s = leaky(600, classes=3)
    ours, weights = MLP([x.shape[1], 8, 8, 3], 0, np.float64, 0.01, decay=0.1), 1.0 + s
    for rows in np.arange(600).reshape(-1, 100):
        ours.step(x[rows], y[rows], weights[rows])
    options = {"alpha": 0.1, "batch_size": 100, "learning_rate_init": 0.01, "random_state": 0}
    theirs = MLPClassifier((8, 8), shuffle=False, **options).partial_fit(x, y, weights, [0, 1, 2])
    for layer, *expected in zip(ours.layers, theirs.coefs_, theirs.intercepts_, strict=True):
        np.testing.assert_allclose(layer, np.vstack(expected), atol=1e-9)
