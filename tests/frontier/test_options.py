import numpy as np
import pytest

import ufate
from tests.support.tables import hiring


def test_each_attribute_has_its_own_reference():
    table = hiring()
    audit = ufate.audit(
        table[["hired"]],
        sensitive_features=table[["sex", "race"]],
        separately=True,
        reference={"sex": "f", "race": "c"},
        gap="ratio",
        favorable=1,
    )
    by_race = table.groupby("race")["hired"].mean()  # men are hired more, which harms no man
    assert audit.tables["audit"]["unfairness"].item() == pytest.approx(
        1 - by_race.min() / by_race["c"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"utility": "accuracy"}, "continuous values.*2,9.. distinct.*--utility squared"),
        ({"notions": ["eo"]}, "this target is a quantity"),
        ({"gap": "ratio"}, "A ratio does not apply"),
        ({"max_selection": 0.1}, "takes no budget"),
        ({"pos_label": 1}, "no positive class"),
        ({"threshold": 5}, "takes no threshold"),
        ({"y": np.arange(3000) % 2}, "needs probabilities"),
        ({"y": np.ones(3000)}, "is 1 in every row"),
        ({"y": ["a", "b", "c"] * 1000}, "not a number in 3,000"),
        ({"y": np.r_[np.inf, np.arange(2999)]}, "infinite in 1 of"),
    ],
)
def test_what_does_not_apply_is_refused_with_the_reason(pay, options, message):
    given = {"y": pay["pay"], "utility": "squared"} | options
    with pytest.raises(ValueError, match=message):
        ufate.audit(pay[["mine"]], sensitive_features=pay["sex"], **given)
