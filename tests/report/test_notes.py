import re
from dataclasses import replace

import numpy as np
import pytest

from tests.support.pages import said
from tests.support.synthetic import known_study, known_task
from ufate import Study
from ufate.inputs.arrays import task_of_arrays
from ufate.report.notes import caveats


def test_a_small_group_is_left_out_of_the_gap_and_named_first_but_keeps_its_row():
    task, posterior = known_task((1, 1, 0.001))
    study = known_study(task, posterior, min_group=30)
    assert re.match("Left out of the gap.*under 30 rows: “group 2”", said(study))
    groups = study.tables["groups"].set_index("group")
    assert 0 < groups.loc["group 2", "rows"] < 30
    assert study.dst["dp"].best.unfairness == pytest.approx(np.ptp(groups["selection_rate"][:2]))
    # If it counts, and makes a model's gap, its size is given.
    audit = known_study(task, posterior, min_group=0).with_models({"m": (task.s.codes == 2) * 1})
    assert re.search(r"100.0% of group “group 2” \(\d rows\)", said(audit))


def test_a_group_with_no_test_row_is_named_first():
    task, posterior = known_task((1, 1, 0.2))
    task = replace(task, parts=np.where(task.s.codes < 2, task.parts, 0))
    assert re.match(
        "Models are scored .* no test row: “group 2”", said(known_study(task, posterior))
    )


@pytest.mark.parametrize(
    ("change", "options", "first"),
    [
        (
            {"bias": -5.5, "slope": 1},
            {},
            "Our best classifier selects (next to )?nobody.*--utility balanced",
        ),
        ({"slope": 0.03}, {}, "Our best classifier is barely better than a constant"),
        ({}, {}, "Demographic parity"),
    ],
)
def test_a_classifier_that_is_of_no_use_is_noted_first(change, options, first):
    assert re.match(first, said(known_study(*known_task(**change), **options)))


def test_test_rows_that_differ_are_noted_first():
    task, posterior = known_task()
    flipped = np.where(task.rows("test"), 1 - task.y.codes, task.y.codes)
    task = task_of_arrays(task.features, flipped, task.s.codes, test_rows=task.rows("test"))
    assert re.match(
        "On the test rows a constant does better.*differ", said(known_study(task, posterior))
    )


def test_a_task_that_needs_more_rows_says_so():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 60))
    study = Study.fit(
        x,
        x.sum(axis=1) > 0,
        sensitive_features=x[:, 0] > rng.normal(size=900),
        notions="dp",
        n_jobs=1,
    )
    assert "more rows would probably lift it" in said(study)


def test_a_study_whose_models_spared_rows_says_how_to_use_them(monkeypatch):
    monkeypatch.setattr("ufate.posterior.crossfit.MANY_ROWS", 100)
    rng = np.random.default_rng(0)
    x, s = rng.normal(size=(400, 1)), rng.integers(2, size=400)
    y = x[:, 0] + rng.normal(size=400) > s
    for thorough in (False, True):
        study = Study.fit(x, y, sensitive_features=s, notions=["dp"], thorough=thorough)
        assert ("--thorough" in " ".join(caveats(study.result))) != thorough
