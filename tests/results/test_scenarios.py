import numpy as np
import pandas as pd
import pytest

from tests.support.pages import said
from tests.support.synthetic import known_task
from ufate import Study


def test_each_cost_says_whether_the_groups_are_seen_and_the_other_is_given():
    task, _ = known_task(rows=2500)
    x, y, s = task.features.add_prefix("skill "), task.y.codes, task.s.codes
    blind, aware = (
        Study.fit(table, y, sensitive_features=s, notions="dp", n_jobs=1)
        for table in (x, x.assign(s=s))
    )
    assert "for classifiers that don't see the groups. For those that see the groups" in said(blind)
    assert "for classifiers that see the groups. For those that don't see the groups" in said(aware)
    assert "strongest proxies for the groups: “skill 0”" in said(aware)
    for one, other, name in ((blind, aware, "groups known"), (aware, blind, "groups hidden")):
        row = one.tables["scenarios"].set_index("scenario").loc[name]
        assert (
            row["parity_cost_low"] < other.dst["dp"].cost_at(0).estimate < row["parity_cost_high"]
        )
    assert blind.dst["dp"].cost_at(0).low > aware.dst["dp"].cost_at(0).high
    assert "no gain from more rows shows" in said(blind)


@pytest.mark.usefixtures("quick_learners")
@pytest.mark.parametrize(
    ("column", "sees"), [("group", "yes"), ("copy", "yes"), (None, "not checked")]
)
def test_a_wide_table_never_wrongly_says_that_classifiers_dont_see_the_groups(column, sees):
    rng = np.random.default_rng(0)
    group = pd.Series(rng.integers(2, size=400), name="group")
    X = pd.DataFrame(rng.normal(size=(400, 310))).add_prefix("x")
    y = X["x0"] + group + rng.normal(size=400) > 0.5
    X = X.join(group.rename(column)) if column else X
    study = Study.fit(X, y, sensitive_features=group, notions="dp", n_jobs=1)
    assert study.tables["scenarios"]["sees_groups"].iloc[0] == sees
    assert "Not checked for showing the groups or leaking the target: 310 of" in said(study)
