"""The report's findings and caveats, in plain sentences."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ufate.core import NOTIONS
from ufate.core.checks import listing
from ufate.core.labels import group_name
from ufate.core.notion import FEWEST_TO_JUDGE, Score
from ufate.study import Study

GAP_MEANINGS = {
    "max": "the largest difference between two groups' rates",
    "mean": "the mean difference between two groups' rates",
    "std": "the standard deviation of the groups' rates",
}
WIDE = 0.02  # an accuracy that is known no better than this leaves most costs open
MOST_NAMED = 4  # with more models, the table speaks for them


def points(value: float) -> str:
    return f"{100 * value:.1f}"


def findings(costs: pd.DataFrame, models: pd.DataFrame) -> Iterator[str]:
    """For one notion."""
    if len(models) <= MOST_NAMED:
        yield from map(_about_model, models.to_dict("records"))
    limits = {row["method"]: row for row in costs.to_dict("records")}
    if "dst" in limits:
        yield from _about_data(limits["dst"])
    yield _about_labels(limits["lst"])


def summary(study: Study) -> str:
    """The findings of every notion, for a terminal."""
    costs, models = study.tables["costs"], outside_models(study)
    paragraphs = list(alarms(study))
    for notion, own in costs.groupby("notion"):
        found = findings(own, models[models["notion"] == notion])
        paragraphs.append(" ".join([f"{NOTIONS[str(notion)].title}.", *found]))
    return "".join(f"\n{textwrap.fill(paragraph, 100)}\n" for paragraph in paragraphs)


def outside_models(study: Study) -> pd.DataFrame:
    """Those that were audited or pretrained. A trained method is a whole family of models."""
    found = (study.tables[name] for name in ("audit", "leaderboard") if name in study.tables)
    return next(found, pd.DataFrame(columns=["model", "notion", *Score._fields], dtype=float))


def alarms(study: Study) -> Iterator[str]:
    """For the top of the page: what can void the rest."""
    tables = study.tables
    yield from filter(None, [_rough(tables["costs"], outside_models(study))])
    if "points" in tables and "beats_dst" in tables["points"]:
        for notion, runs in tables["points"].query("beats_dst").groupby("notion"):
            yield (
                f"{NOTIONS[str(notion)].title}: runs of {listing(runs['method'].unique())} beat "
                "the DST by more than noise, from the same features and on rows that they never "
                "saw. So the DST is loose here: more is possible than it shows."
            )
    if failed := len(tables.get("failures", ())):
        yield f"Pretrained models missing: {failed:,}. failures.csv says why."
    yield from study.notes


def _rough(costs: pd.DataFrame, models: pd.DataFrame) -> str | None:
    best = costs[costs["method"] == "dst"].filter(like="best_accuracy")
    scores = pd.concat([best.rename(columns=lambda name: name.removeprefix("best_")), models])
    margin = (scores["accuracy_high"] - scores["accuracy_low"]).max() / 2
    if not margin > WIDE:
        return None
    return (
        f"Only {costs['test_rows'].iloc[0]:,} rows are scored, so these figures are rough. An "
        f"accuracy may be off by {points(margin)} points either way, and a gap by more. Quote the "
        "ranges, not the single figures."
    )


def caveats(costs: pd.DataFrame) -> Iterator[str]:
    for column, lack in [
        ("small_groups", f"too small to judge, with under {FEWEST_TO_JUDGE} scored rows"),
        ("groups_left_out", "left out of the gap, with no scored row"),
    ]:
        for row in costs.drop_duplicates("notion").to_dict("records"):
            if names := [group_name(group) for group in json.loads(row[column])]:
                where = "" if row["notion"] == "dp" else " in a class that it compares"
                yield f"{NOTIONS[row['notion']].title}. Groups {lack}{where}: {listing(names, 20)}."
    yield (
        f"A gap is {GAP_MEANINGS[costs['gap'].iloc[0]]}, in percentage points. Ranges are 95% "
        "intervals for the chance in which rows were scored. A band holds at each level, not "
        "at all levels at once."
    )
    if "dst" in set(costs["method"]):
        yield (
            "The data-space limit (DST) is what our classifiers reach on rows that they never "
            "saw. The true limit can only be higher. Some of those classifiers draw lots."
        )
    yield (
        "The label-space limit (LST) is what a classifier could reach if it were told each row's "
        "class and group. The labels are taken to be right, and the rows to be independent."
    )


def _about_model(model: dict[Any, Any]) -> str:
    found = f"The model “{model['model']}” {_scores(model)}"
    if model["unfairness_low"] <= 0:
        found += " These rows cannot tell that gap from zero."
    if pd.notna(model.get("dst_accuracy")):
        lead = model["dst_accuracy"] - model["accuracy"]
        size = f"{points(abs(lead))} points {'more' if lead >= 0 else 'less'}"
        doubt = ", which is within the uncertainty" if model["region_uncertain"] else ""
        found += (
            f" Within the same gap, our classifiers reach {points(model['dst_accuracy'])}% from "
            f"this data: {size}{doubt}."
        )
    return found


def _about_data(limit: dict[Any, Any]) -> Iterator[str]:
    gap, least = limit["best_unfairness"], limit["unfairness"]
    yield f"With no regard for fairness, our best classifier {_scores(limit, 'best_')}"
    if gap <= least:
        yield (
            "These rows cannot tell that gap from chance, so no cost of fairness shows. A "
            f"cost of up to {points(limit['cost_high'])} points cannot be ruled out."
        )
        return
    if pd.isna(limit["half_cost"]):
        yield "Half that gap is within what chance gives, so these rows cannot say what it costs."
    else:
        yield f"Halving that gap costs {_cost(limit, 'half_cost')}."
    yield (
        f"Bringing it down to {points(least)}, the least that these rows can show, costs "
        f"{_cost(limit, 'cost')}."
    )


def _about_labels(limit: dict[Any, Any]) -> str:
    if limit["notion"] != "dp":
        return "A classifier that knew every label would lose nothing, since it makes no errors."
    found = (
        f"The true labels have a gap of {points(limit['best_unfairness'])} points themselves "
        f"{_range(limit, 'best_unfairness')}"
    )
    if limit["best_unfairness"] <= limit["unfairness"]:
        return f"{found}, which these rows cannot tell from zero."
    return (
        f"{found}. To bring it down to {points(limit['unfairness'])}, a classifier that knew them "
        f"all would fall from 100% to {points(1 - limit['cost'])}%."
    )


def _scores(row: dict[Any, Any], prefix: str = "") -> str:
    accuracy, gap = f"{prefix}accuracy", f"{prefix}unfairness"
    return (
        f"is right on {points(row[accuracy])}% of the rows {_range(row, accuracy)}, with a gap of "
        f"{points(row[gap])} points {_range(row, gap)}."
    )


def _cost(limit: dict[Any, Any], column: str) -> str:
    return f"{points(limit[column])} points of accuracy {_range(limit, column)}"


def _range(row: dict[Any, Any], column: str) -> str:
    return f"({points(row[f'{column}_low'])} to {points(row[f'{column}_high'])})"
