"""Every method through the one training loop and the one probe."""

import numpy as np
import pytest
import torch

import ufate
from tests.support.notes import may_leak
from tests.support.training import PLAN, settings_of, task_of
from ufate.data import census
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.methods.registry import ON_REFERENCE_FEATURES, REFERENCE
from ufate.metrics.definitions import ANY_NOTION
from ufate.pipeline.in_process import Trainer

BASELINES = ["arl", "maxent-arl", "fairhsic", "optnet-arl", "k-topt", "gap-penalty"]
CPU = torch.device("cpu")
SPLIT = {"validation": 0, "test": 0.5, "seed": 0}


def trained_scores(task, method, notion, lam, **training):
    """Accuracy, and a function from a notion to the unfairness, on the test rows."""
    reference = None
    if method in ON_REFERENCE_FEATURES:
        reference = settings_of(REFERENCE, ANY_NOTION, 0, **training)
    settings, test, y = (
        settings_of(method, notion, lam, **training),
        task.rows("test"),
        task.y.codes,
    )
    predicted = Trainer(task, CPU).run(settings, PLAN.probing(method), reference).decisions[test]

    def gap(notion):
        return ufate.unfairness(
            y[test], predicted, sensitive_features=task.s.codes[test], notion=notion
        )

    return np.mean(predicted == y[test]), gap


def highest(method):
    return max(PLAN.config["method_settings"][method]["lambdas"])


@pytest.mark.slow
@pytest.mark.parametrize("method", BASELINES)
def test_lambda_buys_fairness_under_every_notion(leaky, method):
    task = task_of(*leaky(8000, groups=2, strength=0.6))
    _, free = trained_scores(task, method, "dp", 0, batch_size=128, epochs=4)
    for notion in ("dp", "eo", "eoo"):
        accuracy, fair = trained_scores(
            task, method, notion, highest(method), batch_size=128, epochs=4
        )
        assert free(notion) > 0.3
        assert fair(notion) < free(notion) / 2
        assert accuracy > 0.55  # a constant would be fair too


@pytest.mark.parametrize("method", BASELINES)
@may_leak
def test_a_conditional_method_leaves_alone_a_dependence_through_y(method):
    rng = np.random.default_rng(0)
    s = rng.integers(2, size=6000)
    y = np.where(rng.random(6000) < 0.8, s, 1 - s)
    task = task_of(rng.normal(size=(6000, 3)) + np.outer(y, [3, 1, 0]), y, s)
    accuracy, gap = trained_scores(task, method, "eoo", 0.7, batch_size=128, epochs=4)
    assert accuracy > 0.92  # the best possible is 0.943
    assert gap("dp") > 0.48  # 0.6 × (2 × 0.943 − 1) = 0.53


@pytest.mark.parametrize("method", ["ufate-dst", *BASELINES])
def test_at_lambda_zero_each_is_as_accurate_as_plain_training(method, census_task):
    task, plain = census_task
    assert plain > 0.8
    assert trained_scores(task, method, "dp", 0, batch_size=128, epochs=3)[0] > plain - 0.02


@pytest.fixture(scope="module")
def census_task():
    spec = TaskSpec(target="employed", sensitive=[{"column": "SEX"}])
    task = make_task(
        census.load().sample(12000, random_state=0),
        spec,
        Split(**SPLIT),
    )
    return task, trained_scores(task, REFERENCE, ANY_NOTION, 0, batch_size=128, epochs=3)[0]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["maxent-arl", "gap-penalty"])
def test_on_the_census_it_beats_a_coin_between_plain_training_and_a_constant(method):
    spec = TaskSpec(
        target="employed",
        sensitive=[{"column": "AGEP", "bins": [25, 45, 65]}],
        sensitive_as_input=True,
    )
    task = make_task(census.load().sample(30000, random_state=0), spec, Split(**SPLIT))
    best, free = trained_scores(task, REFERENCE, ANY_NOTION, 0)
    leads = []
    for lam in (0.3, 0.4, 0.5):
        accuracy, gap = trained_scores(task, method, "dp", lam)
        leads.append(accuracy - np.interp(gap("dp"), [0, free("dp")], [0.505, best]))
    assert np.mean(leads) > 0.03


@pytest.mark.parametrize("method", BASELINES)
@may_leak
def test_a_minibatch_may_lack_a_group_or_a_stratum(leaky, method):
    x, _, s = leaky(2000)  # so that the probe has enough of the rare class
    rare = np.arange(2000) % 25 == 0
    proxy_scores = np.column_stack([x[:, 0], 6 * rare + x[:, 1] / 10])
    task = task_of(proxy_scores, rare.astype(int), np.where(np.arange(2000) < 60, 2, s % 2))
    # Of the 80 batches, about six lack the rare class and twice as many the small group.
    assert (
        trained_scores(task, method, "eoo", 0.1, batch_size=64, epochs=6)[0] > 0.985
    )  # a constant: 0.96
