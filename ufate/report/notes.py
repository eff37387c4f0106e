"""Notes, which come first since they can invalidate the results, and caveats, which come last."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from ufate.metrics.definitions import NOTIONS
from ufate.metrics.labels import quoted
from ufate.metrics.scope import titles, who_is_left_out
from ufate.metrics.strata import MIN_RELIABLE_ROWS
from ufate.report.words import Words, words_of_result
from ufate.results import scenarios
from ufate.results.audit import AuditResult, Result
from ufate.results.scored_rows import SEEN_ROWS

# As a share of the utility's scale. For RMSE and Brier scores it is twice this.
WIDE = 0.02  # a margin of error that leaves most costs open
SLIGHT = 0.1  # a share of a perfect model's gain over a constant, which hardly matters
MAX_GROUPS_NAMED = 12


class ListedGroups(NamedTuple):
    """Phrases for a sentence about some groups under some notions."""

    notions: str
    where: str  # empty if the notions include one that compares all rows
    groups: str


def notes(result: Result) -> Iterator[str]:
    tables = result.tables
    words = words_of_result(result)
    if "scenarios" in tables:
        perfect = tables["costs"].query("method == 'lst'")["best_utility"].iloc[0]
        yield from _about_the_constant(tables["scenarios"], words, perfect)
    yield from _about_groups(result)
    if result.curves:
        yield from _about_size(result, words)
    if "points" in tables and "beats_dst" in tables["points"]:
        for notion, runs in tables["points"].query("beats_dst").groupby("notion"):
            yield (
                f"{NOTIONS[str(notion)].title}: runs of {', '.join(runs['method'].unique())} beat "
                "the DST by more than noise, from the same features and on rows that they never "
                "saw. So the DST is loose here: more is possible than it shows."
            )
    has_methods = "distances" in tables and len(tables["distances"]) > 0
    if (has_methods or "leaderboard" in tables) and result.sampling.weighted:
        yield "The methods and probes were trained without the weights, and are scored with them."
    if "failures" in tables and len(tables["failures"]) > 0:
        yield f"Pretrained models missing: {len(tables['failures']):,}. failures.csv says why."
    for note in result.notes:
        if not note.endswith(SEEN_ROWS) or _beats_the_dst(result):  # otherwise it is only a caveat
            yield note


def _beats_the_dst(result: Result) -> bool:
    audit = result.tables["audit"]
    return "lead_high" in audit and bool((audit["lead_high"] < 0).any())


def _shows_a_gap(result: Result) -> bool:
    if "audit" in result.tables:
        lower_bounds = result.tables["audit"]["unfairness_low"]
    else:
        lower_bounds = result.tables["costs"].query("method == 'dst'")["best_unfairness_low"]
    return bool((lower_bounds > 0).any())


def has_dst(result: Result) -> bool:
    return any("dst" in curves for curves in result.curves.values())


def caveats(result: Result) -> Iterator[str]:
    words = words_of_result(result)
    if result.curves:
        yield from _about_small_groups(result.tables["costs"])
    yield from _about_the_gaps(result, words)
    if result.sampling.weighted:
        yield "Every figure is weighted, but for the counts of rows."
    if result.curves:
        yield from _about_the_curves(result, words)


def _about_small_groups(costs: pd.DataFrame) -> Iterator[str]:
    for row in costs.drop_duplicates("notion").to_dict("records"):
        if names := json.loads(row["small_groups"]):
            where = "" if row["notion"] == "dp" else " in a class that it compares"
            yield (
                f"{NOTIONS[row['notion']].title}. Groups with under {MIN_RELIABLE_ROWS} of the "
                f"chart's rows{where}, too few for a reliable rate there: {_named(names)}."
            )


def _about_the_gaps(result: Result, words: Words) -> Iterator[str]:
    unit = "" if words.is_ratio else ", in percentage points"
    yield (
        f"A {words.gap_name} is {words.gap_meaning}{unit}. Ranges are 95% intervals, which allow "
        "only for the chance of which rows were sampled."
    )
    if "eoo" in result.notions:
        combined = "lowest" if words.is_ratio else "mean"
        yield (
            f"Under equalised odds, that is found among the rows of each recorded class, and the "
            f"{combined} of those counts."
        )
    if words.about_rates:
        yield words.about_rates
    yield from (n for n in result.notes if n.endswith(SEEN_ROWS) and not _beats_the_dst(result))
    columns = words.notion.groups.compared
    if len(columns) > 1:
        titles = ", ".join(quoted(column.title) for column in columns)
        yield f"Groups are compared within each of {titles}, and the least fair column counts."
    if words.notion.favorable is None and _shows_a_gap(result):
        yield (
            "Nobody is named as worse off, since the data cannot say which outcome people want. "
            "Name it with --favorable."
        )
    if isinstance(result, AuditResult) and result.control:
        yield (
            "A control may itself be the result of unfairness, so an adjusted gap does not excuse "
            "a raw one."
        )


def _about_the_curves(result: Result, words: Words) -> Iterator[str]:
    yield "A band holds at each level of unfairness, not at all levels at once."
    if words.utility.name == "payoff":
        outcomes = (
            f"{value:g} for a row recorded as {quoted(true)} that gets {quoted(decided)}"
            for true, row in zip(words.notion.labels, words.utility.payoffs, strict=True)
            for decided, value in zip(words.notion.labels, row, strict=True)
            if value
        )
        yield f"The payoffs are {', '.join(outcomes)}, and 0 otherwise."
    if budget := words.utility.max_selection:
        yield f"Under both limits, at most {100 * budget:g}% of the rows get {words.positive}."
    if has_dst(result):
        yield (
            f"The DST (data-space trade-off) is what our {words.model}s reach on rows that their "
            "models never saw. Up to the noise that its band shows, the true limit is at least as "
            f"good. Some of those {words.model}s are randomised."
        )
    if result.sampling.subsampled:
        yield (
            "With this many rows, each model learnt from only some of them, though all are scored. "
            "A thorough fit (--thorough) learns from more, and may lift the DST a little."
        )
    rows = "the clusters" if result.sampling.clustered else "the rows"
    yield (
        f"The LST (label-space trade-off) is what a {words.model} could reach if it were told each "
        f"row's target and group. The labels are taken to be right, and {rows} to be independent."
    )


def _about_the_constant(table: pd.DataFrame, words: Words, perfect: float) -> Iterator[str]:
    """`perfect` is the utility of a model that is always right."""
    rows = {row["scenario"]: row for row in table.to_dict("records")}
    fitted = rows[scenarios.AS_FITTED]
    test = rows.get(scenarios.TEST_ROWS)
    if test and test["over_constant_high"] < 0:
        yield (
            f"On the test rows a constant does better than our best {words.model}: "
            f"{words.level(test['constant_utility'])} against {words.level(test['utility'])}. The "
            "test rows seem to differ from those that it learnt from. Don't rely on these figures."
        )
    elif fitted["commonest_share"] > 0.999:
        nearly = "" if fitted["commonest_share"] > 1 - 1e-9 else "next to "
        does = words.constant(fitted["commonest_decision"], nearly)
        note = [
            f"Our best {words.model} {does}, because for {words.name} nothing here does better.",
            "So these figures say nothing of what fairness costs a useful one.",
        ]
        if words.utility.max_selection:
            note.append("A budget is only a cap.")
        if words.utility.name == "accuracy":
            note.append("If a rare class matters, say so with --utility balanced or --payoff.")
        yield " ".join(note)
    else:
        gain = words.gains(fitted, "over_constant", fitted["constant_utility"])
        gains = f"it gains {words.amount(gain[0])} {words.span(gain)}"
        if fitted["over_constant_high"] < SLIGHT * (perfect - fitted["constant_utility"]):
            yield (
                f"Our best {words.model} is barely better than a constant, if at all: {gains}. "
                "With so little to lose, no cost can be large."
            )
        elif fitted["over_constant_low"] <= 0:
            yield f"Our best {words.model} may be no better than a constant: {gains}."


def _about_groups(result: Result) -> Iterator[str]:
    tables = result.tables
    yield from who_is_left_out(list(result.scopes.values()))
    is_audit = "audit" in tables
    by_notion = tables["audit" if is_audit else "costs"].drop_duplicates("notion")
    if not is_audit:
        for listed in listed_groups(by_notion, "groups_without_test_rows"):
            yield (
                f"Models are scored under {listed.notions} without these groups, which have no "
                f"test row{listed.where}: {listed.groups}."
            )
    elif "costs" in tables:
        charted = tables["costs"].drop_duplicates("notion")
        differs = charted["groups_left_out"].to_numpy() != by_notion["groups_left_out"].to_numpy()
        for listed in listed_groups(charted[differs], "groups_left_out"):
            yield (
                f"The chart for {listed.notions} is of the test rows, which have too few of "
                f"{listed.groups}."
            )


def listed_groups(table: pd.DataFrame, column: str) -> Iterator[ListedGroups]:
    """`table` has a row a notion. Notions that list the same groups in `column` share a note."""
    for as_json, rows in table.groupby(column, sort=False):
        groups = json.loads(str(as_json))
        if not groups:
            continue
        notions = titles(list(rows["notion"]))
        where = "" if "dp" in set(rows["notion"]) else " in a class that is compared"
        yield ListedGroups(notions=notions, where=where, groups=_named(groups))


def _about_size(result: Result, words: Words) -> Iterator[str]:
    costs = result.tables["costs"]
    models = result.tables.get("audit", result.tables.get("leaderboard"))
    if models is not None:
        low, high = models[["utility_low", "utility_high"]].to_numpy().T
        rows_column = "scored_rows"
    else:
        dsts = costs.query("method == 'dst'")
        low, high = dsts[["best_utility_low", "best_utility_high"]].to_numpy().T
        rows_column = "rows"
    margin = abs(words.shown(high) - words.shown(low)).max() / 2
    wide_margin = WIDE * abs(words.shown(-words.utility.scale))
    if words.is_error:
        wide_margin *= 2
    if margin > wide_margin:
        clusters = ", in clusters" if result.sampling.clustered else ""
        yield (
            f"Only {costs[rows_column].iloc[0]:,} rows are scored{clusters}, so these figures "
            f"are rough: one may be off by {words.amount(margin)} either way. Quote the ranges, "
            "not the single figures."
        )


def _named(groups: list[object]) -> str:
    text = ", ".join(map(quoted, groups[:MAX_GROUPS_NAMED]))
    if len(groups) > MAX_GROUPS_NAMED:
        text += f" and {len(groups) - MAX_GROUPS_NAMED} more"
    return text
