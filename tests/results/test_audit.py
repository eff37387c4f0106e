import numpy as np
import pytest

import ufate
from tests.support.tables import hiring


def test_a_model_that_selects_nobody_does_not_pass_a_ratio_gate():
    audit = ufate.audit({"m": [0] * 100}, sensitive_features=[0, 1] * 50, gap="ratio")
    assert audit.answer["verdicts"][0]["void"] == "It selects nobody, so there is no ratio."


def test_a_models_own_gap_does_not_depend_on_the_studys_seed():
    table = hiring(1500)
    given = {"sensitive_features": table["race"], "notions": "dp", "n_jobs": 1}
    expected = np.ptp(table.groupby("race")["hired"].mean())
    for seed in range(2):
        study = ufate.Study.fit(table[["skill"]], table["y"], seed=seed, **given)
        row = study.audit(table[["hired"]]).iloc[0]
        assert (row["unfairness"], row["scored_on"]) == (pytest.approx(expected), "all rows")
    memorised = np.where(study.result.task.rows("test"), table["hired"], table["y"])
    assert study.audit({"m": memorised})["scored_on"].item() == "test rows"
