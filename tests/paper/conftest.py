import numpy as np
import pytest
from scipy.special import expit

from benchmarks.synthetic import known_posterior
from tests.support.methods import RULE, study_with_runs, world
from ufate.inputs.arrays import task_of_arrays
from ufate.paper.representative import PointRule


@pytest.fixture(scope="session")
def with_a_small_group():
    task, _, runs = world(0)
    s = np.where(np.arange(len(task)) < 40, "few", np.array(["a", "b"])[task.s.codes])
    task = task_of_arrays(task.features, task.y.codes, s, test_rows=0.5)
    probability = expit(2 * task.features["x"].to_numpy())
    classes = np.column_stack([1 - probability, probability])[:, :, None]
    posterior = known_posterior(task, classes * np.eye(3)[task.s.codes][:, None])
    return study_with_runs(task, posterior, runs, PointRule(**RULE))
