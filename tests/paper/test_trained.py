import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.synthetic import known_posterior, study_from
from tests.support.methods import POINTS
from ufate import Study
from ufate.frontier.options import Options
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.paper.representative import Run
from ufate.paper.trained import method_vertices
from ufate.report.answers import summary


def test_a_method_curve_joins_seed_means_and_spans_the_seeds():
    curve = pd.DataFrame(method_vertices(POINTS, constant=0.5).T).set_index(0)
    assert curve.loc[0].tolist() == [0.5] * 3
    assert curve.loc[0.2].tolist() == pytest.approx([0.80, 0.78, 0.82])
    assert curve.loc[0.6, 1] == pytest.approx(0.89)


@pytest.mark.parametrize("seed", [1, 4])
def test_no_run_shapes_the_dst_and_one_that_beats_it_shows_it_to_be_loose(seed):
    rng, n = np.random.default_rng(seed), 20_000
    s, x = rng.integers(4, size=n), rng.normal(size=n)
    p = expit(3 * x + 0.5 * (s - 1.5))
    table = pd.DataFrame({"x": x, "s": s, "y": rng.random(n) < p})
    task = make_task(table, TaskSpec(target="y", sensitive=[{"column": "s"}]), Split())
    labels = {
        "method": "m",
        "notion": "eo",
        "protocol": "held-out",
        "sees_labels": False,
        "seed": 0,
    }

    def study_of(probability, *decisions, **change):
        rows = np.column_stack([1 - probability, probability])[:, :, None] * np.eye(4)[s][:, None]
        runs = [Run(labels | change | {"lam": i}, d * 1) for i, d in enumerate(decisions)]
        return Study(study_from(task, known_posterior(task, rows), Options(["eo"]), runs))

    alone, beside = study_of(p), study_of(p, *(x + rng.normal(0, 0.6, (14, n)) > 0))
    np.testing.assert_array_equal(beside.dst["eo"].vertices, alone.dst["eo"].vertices)
    np.testing.assert_array_equal(
        beside.dst["eo"].curve.costs.vertices, alone.dst["eo"].curve.costs.vertices
    )
    assert "loose" not in summary(beside.result)

    blurred = expit(1.5 * (x + rng.normal(size=n)) + 0.5 * (s - 1.5))
    loose = study_of(blurred, p > 0.5)
    assert loose.tables["distances"]["region"].item() == "possible"
    assert "the DST is loose" in " ".join(summary(loose.result).split())
    in_sample = study_of(blurred, p > 0.5, protocol="in-sample")
    assert in_sample.tables["distances"]["region"].item() == "extra-data"
    assert "loose" not in summary(in_sample.result)
