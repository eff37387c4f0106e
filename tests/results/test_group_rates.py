import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics

import ufate
from benchmarks.synthetic import known_posterior, study_from
from tests.support.synthetic import known_rows
from tests.support.tables import hiring
from ufate.frontier.options import Options
from ufate.inputs.arrays import task_of_arrays


@pytest.mark.parametrize("weighted", [False, True])
def test_rates_and_ratios_are_fairlearns_for_each_attribute_and_their_intersection(weighted):
    table = hiring(seed=1)
    weights = table["w"] if weighted else None
    audit = ufate.audit(
        table[["hired"]],
        sensitive_features=table[["sex", "race"]],
        y=table["y"],
        sample_weight=weights,
        separately=True,
    )
    rates = ("selection_rate", "true_positive_rate", "false_positive_rate")
    gaps = []
    for attribute, ours in audit.tables["groups"].groupby("attribute"):
        theirs = metrics.MetricFrame(
            metrics={name: getattr(metrics, name) for name in rates},
            y_true=table["y"],
            y_pred=table["hired"],
            sensitive_features=table[attribute.split(" × ")],
            sample_params={name: {"sample_weight": weights} for name in rates},
        )
        np.testing.assert_allclose(ours[list(rates)], theirs.by_group)
        assert ours["impact_ratio"].min() == pytest.approx(theirs.ratio()["selection_rate"])
        assert ours["counted"].all() == ("×" not in attribute)
        if "×" not in attribute:
            dp, tpr, fpr = theirs.difference()
            gaps.append([dp, tpr, (tpr + fpr) / 2])
    np.testing.assert_allclose(audit.tables["audit"]["unfairness"], np.max(gaps, axis=0))


def test_an_audit_has_each_threshold_the_impact_ratio_precision_and_calibration():
    x, posterior, y, s = known_rows(rows=3000)
    task, score = task_of_arrays(x, y, s, test_rows=0.5), posterior.sum(axis=2)[:, 1]
    study = ufate.Study(study_from(task, known_posterior(task, posterior), Options(["dp"])))
    audited = study.with_models({"m": score, "high": np.sqrt(score)}, [0.3, 0.6])
    assert list(audited.tables["audit"]["model"]) == [
        "m ≥ 0.3",
        "m ≥ 0.6",
        "high ≥ 0.3",
        "high ≥ 0.6",
    ]
    assert len(study.audit({"m": score}, sweep=True)) == 19
    rows = pd.DataFrame({"y": y, "s": s, "score": score, "chosen": score >= 0.6})
    groups = audited.tables["groups"].set_index(["model", "group"])
    own, rates = groups.loc["m ≥ 0.6"], rows.groupby("s")["chosen"].mean()
    np.testing.assert_allclose(own["impact_ratio"], rates / rates.max())
    assert list(own["under_four_fifths"]) == list(rates < 0.8 * rates.max())
    assert own["under_four_fifths"].any()
    assert own.eval("impact_ratio_low <= impact_ratio <= impact_ratio_high").all()
    np.testing.assert_allclose(own["precision"], rows[rows["chosen"]].groupby("s")["y"].mean())
    np.testing.assert_allclose(own["mean_score"], rows.groupby("s")["score"].mean())
    misses = (rows["score"] - rows["y"]).groupby([rows["s"], rows["score"] // 0.1]).sum().abs()
    np.testing.assert_allclose(own["calibration_error"], misses.groupby("s").sum() / own["rows"])
