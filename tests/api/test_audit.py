import pandas as pd
import pytest

import ufate
from tests.support.notes import groups_left_out
from tests.support.tables import payroll

pytestmark = pytest.mark.usefixtures("quick_learners")


@groups_left_out
def test_an_audit_is_saved_and_loaded_and_leaves_its_study_as_it_was(tmp_path):
    x, y, s = payroll()
    study = ufate.Study.fit(x, y, sensitive_features=s, notions=["dp", "eo"])
    before, mine = study.dst["dp"].points, {"mine": x["pay"]}
    audits = {
        "placed": study.with_models(mine, 5700),
        "plain": ufate.audit(mine, sensitive_features=s, y=y, threshold=5700),
        "against": ufate.audit(mine, sensitive_features=s, y=y, threshold=5700, against=study),
    }
    pd.testing.assert_frame_equal(study.dst["dp"].points, before)
    assert "audit" not in study.tables
    pd.testing.assert_frame_equal(*(audits[n].tables["audit"] for n in ("placed", "against")))
    for name, audit in audits.items():
        audit.save(tmp_path / name)
        loaded = ufate.Audit.load(tmp_path / name)
        for table, rows in audit.tables.items():
            pd.testing.assert_frame_equal(loaded.tables[table], rows)
        loaded.report(tmp_path / "again.html")
        assert (tmp_path / "again.html").read_bytes() == (
            tmp_path / name / "report.html"
        ).read_bytes()
    with pytest.raises(ValueError, match=r"holds an audit.*Audit\.load"):
        ufate.Study.load(tmp_path / "placed")
