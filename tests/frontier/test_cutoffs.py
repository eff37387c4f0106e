import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.lending import PAST_LOANS, loans


@pytest.mark.parametrize(("columns", "level"), [([], 0.25), (["sex"], 0.1)])
def test_a_rule_from_a_score_is_its_cut_offs(columns, level, tmp_path):
    def given(table):
        return {"X": table[columns] if columns else None, "scores": table[["score"]]}

    model = ufate.FairClassifier("dp", level, n_jobs=1)
    model.fit(y=PAST_LOANS["repaid"], sensitive_features=PAST_LOANS["sex"], **given(PAST_LOANS))
    model.save(tmp_path / "model.safetensors")
    loaded, fresh = ufate.load_classifier(tmp_path / "model.safetensors"), loans(40_000, seed=2)
    decided = pd.Series(loaded.predict(**given(fresh)))
    assert level - 0.08 < np.ptp(decided.groupby(fresh["sex"]).mean()) < level + 0.01
    for sex, own in fresh.groupby("sex"):
        line = next(
            each for each in loaded.description.cutoffs if f"= {sex}" in each or not columns
        )
        assert (decided[own.index] == (own["score"] >= float(line.split()[-1]))).all()
    with pytest.warns(UserWarning, match="'score.*' is spread unlike.*fitted again"):
        loaded.predict(**given(fresh.assign(score=fresh["score"] ** 1.5)))


def test_a_cut_off_that_is_all_but_a_constant_is_refused_or_if_only_aimed_at_named():
    given = {"sensitive_features": PAST_LOANS["sex"], "scores": PAST_LOANS["score"], "n_jobs": 1}
    dst = ufate.data_space_tradeoff(None, PAST_LOANS["repaid"], notion="dp", **given)
    with pytest.raises(ValueError, match="any fairer one gives nearly everybody the same"):
        dst.classifier(0.002)
    with pytest.warns(UserWarning, match="nearly all rows the same decision"):
        dst.classifier(0.002, cautious=False)
