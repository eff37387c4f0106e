import re

import pytest

from tests.support.methods import table_1, with_rule


def test_table_1_shows_lambda_and_spread_marks_the_best_and_has_no_empty_column(methods_study):
    data, text = table_1(methods_study)
    row = data.loc["sharp"]
    points = methods_study.tables["points"].query("method == 'sharp' and lam == @row.lam")[
        "accuracy"
    ]
    assert f"| 0.4 | **{100 * points.mean():.2f}** ± {100 * points.std():.2f} |" in text
    assert not re.search("U-FaTE|†|‡|§|Reduced|brackets", text)
    assert row["point_dist_dst"] > 0
    assert not {"dist_dst", "max_unfairness"} & set(data)  # which mean something else elsewhere
    rounded = methods_study.tables["table1"].eval("utility = utility + 1e-15")
    assert "Utility" not in table_1(methods_study.with_tables({"table1": rounded}))[1]
    assert "| Ours, \\*v2\\* |" in table_1(methods_study, names={"sharp": "Ours, *v2*"})[1]


def test_a_point_that_is_in_effect_unconstrained_is_never_bold():
    _, data, text = with_rule(rule="nearly-best", within=0)
    assert "| sharp† | held-out | 0 |" in text
    assert data.loc["sharp", "accuracy"] > data.loc["blunt_&", "accuracy"]
    assert "**" not in text


def test_a_method_that_cannot_meet_the_rule_gets_no_bold_for_its_accuracy():
    _, data, text = with_rule(
        lambda run: run.labels["method"] != "sharp" or run.labels["lam"] < 0.8, share=0.5
    )
    assert data.loc["sharp", "accuracy"] > data.loc["blunt_&", "accuracy"]
    assert re.search(r"\| sharp§ \| held-out \| 0.4 \| \d", text)


@pytest.mark.parametrize("runs", [None, lambda run: False])
def test_the_dsts_point_lies_on_the_drawn_curve_and_is_marked_within_noise(runs):
    study, data, text = with_rule(runs, share=0.001)
    curve, point = study.curves["dp"]["dst"], data.loc["dst"]
    assert point["unfairness"] == curve.resolved_from
    assert point["accuracy"] == curve.height_at(curve.resolved_from)
    assert f"| {data.loc['lst', 'point_dist_dst']:.3f}‡ |" in text
    assert ("chosen on the validation rows" in text) == (runs is None)
