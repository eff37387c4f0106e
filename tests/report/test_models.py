import re

import numpy as np
import pytest

import ufate
from tests.support.notes import groups_left_out
from tests.support.tables import hiring
from ufate.report.answers import Answer


@pytest.mark.parametrize("seed", range(12))
@groups_left_out
def test_every_figure_of_a_sentence_follows_from_the_groups_table(seed):
    rng, table = np.random.default_rng(seed), hiring(int(300 * 1.3**seed), seed)
    table.loc[: rng.choice([8, 50]), "race"] = "d"
    notion, gap = ["dp", "eo", "eoo", "fpr"][seed % 4], ["max", "ratio"][seed // 4 % 2]
    favorable = [None, 0, 1][seed % 3]
    given = {"notions": notion, "gap": gap, "favorable": favorable}
    audit = ufate.audit(table[["hired"]], sensitive_features=table["race"], y=table["y"], **given)
    text, groups = (
        next(Answer(audit.result, notion).sentences()),
        audit.tables["groups"].set_index("group"),
    )
    columns = {"": "selection_rate", "0": "false_positive_rate", "1": "true_positive_rate"}
    group = r"([\d.]+)% of group “(.)”(?: \(\d+ rows\))?"
    # An error is told by its meaning, and its decision then comes last.
    text = re.sub(r"wrongly \w+ (.*?), as (“.”)", r"predicts y = \2 for \1", text)
    found = re.findall(rf"(?:recorded as “(.)”, it|It) [\w ]+= “(.)” for {group} and {group}", text)
    assert len(found) == 1 + (notion == "eoo")
    apart, harmed = [], set()
    for among, decision, lower, lower_group, higher, higher_group in found:
        ones = groups[columns[among]]
        rates = ones if decision == "1" else 1 - ones
        stated = [float(lower), float(higher)]
        assert stated == pytest.approx(100 * rates[[lower_group, higher_group]], abs=0.0501)
        ends = rates[[lower_group, higher_group]]
        assert rates[groups["counted"]].between(*ends).all()
        apart.append(np.ptp(ends) / (ends.max() if gap == "ratio" else 1))
        if notion != "eoo" or among == str(favorable):
            harmed.add(lower_group if decision == str(favorable) else higher_group)
    value = float(re.search(r"with a (?:gap|ratio) of ([\d.]+)", text)[1])
    expected = 1 - max(apart) if gap == "ratio" else 100 * np.mean(apart)
    assert value == pytest.approx(expected, abs=0.0051 if gap == "ratio" else 0.051)
    assert set(re.findall("“(.)” is worse off", text)) <= (set() if favorable is None else harmed)


def test_the_rules_own_ratio_is_given_only_under_parity():
    group = np.repeat(["a", "b", "c"], 1000)
    hired = np.arange(3000) % 1000 < np.repeat([600, 400, 340], 1000)
    y = np.arange(3000) % 2
    given = {"reference": "b", "gap": "ratio", "favorable": True, "notions": ["dp", "eo"]}
    audit = ufate.audit({"hired": hired}, y=y == 1, sensitive_features=group, **given)
    (parity,), (opportunity,) = (Answer(audit.result, name).headlines() for name in ("dp", "eo"))
    assert "compares with the highest rate, and “c” has 0.57 of that of “a”." in parity
    assert "four-fifths" not in opportunity
