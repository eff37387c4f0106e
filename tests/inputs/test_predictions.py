import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.pages import said
from tests.support.tables import N_ROWS, hiring


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".dta", ".xpt"])
def test_a_number_on_a_bins_edge_or_a_threshold_stays_on_it(first_row, suffix):
    kind = np.float32 if suffix in (".parquet", ".dta") else np.float64
    ages, scores = (
        np.repeat([54.0, 55.0], N_ROWS // 2),
        np.repeat([0.2, 0.7], N_ROWS // 2).astype(kind),
    )
    table = pd.DataFrame({"g": ages, "y": np.arange(N_ROWS) % 2, "score": scores})
    model = ["--prediction", "score", "--threshold", 0.7]
    assert first_row("audit", table, *model, "--bins", 55, suffix=suffix)["unfairness"] == 1
    by_score = table.assign(g=scores)
    assert first_row("audit", by_score, *model, "--bins", 0.7, suffix=suffix)["unfairness"] == 1


@pytest.mark.parametrize("kind", [np.float16, np.float32, "Float32"])
def test_a_score_in_single_precision_meets_its_threshold_from_python(kind):
    scores, g = pd.Series(np.repeat([0.2, 0.7], 50)).astype(kind), np.repeat([0, 1], 50)
    found = ufate.audit({"m": scores}, sensitive_features=g, y=[0, 1] * 50, threshold=0.7)
    assert list(found.tables["groups"]["selection_rate"]) == [0, 1]


def test_a_score_that_runs_against_its_class_is_refused_with_the_fix():
    table = hiring()
    given = {"sensitive_features": table["sex"], "y": table["y"], "threshold": 0.5}
    with pytest.raises(ValueError, match=r"run the other way.*--favorable 0"):
        ufate.audit(table[["skill"]], pos_label=0, **given)
    audit = ufate.audit(table[["skill"]], favorable=0, notions="dp", gap="ratio", **given)
    spared = (table["skill"] < 0.5).groupby(table["sex"]).mean()
    assert audit.tables["audit"]["unfairness"].item() == pytest.approx(
        1 - spared["m"] / spared["f"]
    )
    assert "“m” is worse off" in said(audit)
