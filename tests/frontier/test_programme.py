import numpy as np
import pytest

from ufate.frontier.options import Options
from ufate.frontier.programme import ConicProgramme, RangeProgramme, programme_of
from ufate.frontier.sample import Sample
from ufate.inputs.arrays import task_of_arrays


def problem_of(n_classes=2, notion="dp", two_columns=False, **options):
    """With 70 groups, or with 60 and 8 in two columns."""
    rows = np.arange(14_400)
    groups = np.column_stack([rows % 60, rows // 60 % 8]) if two_columns else rows % 70
    generator = np.random.default_rng(0)
    y, x = generator.integers(n_classes, size=len(rows)), generator.random((len(rows), 1))
    task = task_of_arrays(x, y, groups)
    chosen = Options([notion], separately=two_columns, **options)
    (resolved,) = chosen.notions_of(task)
    sample = Sample(task, task.rows("all"), resolved, chosen.utility_of(task))
    return sample, *np.nonzero(resolved.compared(sample.perfect))


@pytest.mark.parametrize("two_columns", [False, True])
def test_the_method_for_a_range_agrees_with_a_general_solver(two_columns):
    problem = problem_of(two_columns=two_columns)
    ours, general = programme_of(*problem), ConicProgramme(*problem)
    assert isinstance(ours, RangeProgramme)
    generator, n_rates = np.random.default_rng(0), len(problem[1])
    for tolerance in (1e-6, 0.01, 0.2, 0.6, 1):
        for scale in (1e-3, 1, 1e3):
            root = generator.normal(size=(n_rates, 20))
            hessian = scale * (root @ root.T / 20 + 1e-3 * np.eye(n_rates))
            intercept = generator.random(n_rates)
            multipliers, rates = ours.solve(intercept, hessian, tolerance)
            _, their_rates = general.solve(intercept, hessian, tolerance)
            np.testing.assert_allclose(rates, their_rates, atol=2e-3)
            np.testing.assert_allclose(intercept - hessian @ multipliers[:, 0], rates[:, 0])


@pytest.mark.parametrize(
    "options",
    [{"gap": "std"}, {"notion": "eoo"}, {"reference": 0}, {"max_selection": 0.3}, {"n_classes": 3}],
    ids=str,
)
def test_any_other_constraint_goes_to_the_general_solver(options):
    assert isinstance(programme_of(*problem_of(**options)), ConicProgramme)
