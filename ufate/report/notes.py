"""What a reader must know first, because it can void the rest; and what every figure assumes."""

import json
from collections.abc import Iterator

import pandas as pd

from ufate.metrics.definitions import NOTIONS
from ufate.metrics.groups import UNKNOWN
from ufate.metrics.notion import MIN_RELIABLE_ROWS
from ufate.report.words import Words, quoted, words_of_result
from ufate.results import scenarios
from ufate.results.audit import SEEN_ROWS, AuditResult, Result

# Of the utility's scale, and twice that for an error.
WIDE = 0.02  # a utility that is known no better leaves most costs open
SLIGHT = 0.01  # likewise, a gain over a constant that hardly matters
MAX_GROUPS_NAMED = 12


def notes(result: Result) -> Iterator[str]:
    tables, words = result.tables, words_of_result(result)
    if "scenarios" in tables:
        yield from _about_the_constant(tables["scenarios"], words)
    yield from _about_groups(result)
    if result.curves:
        yield from _about_size(result, words)
    if "beats_dst" in tables.get("points", ()):
        for notion, runs in tables["points"].query("beats_dst").groupby("notion"):
            yield (
                f"{NOTIONS[str(notion)].title}: runs of {', '.join(runs['method'].unique())} beat "
                "the DST by more than noise, from the same features and on rows that they never "
                "saw. So the DST is loose here: more is possible than it shows."
            )
    trained = len(tables.get("distances", ())) or "leaderboard" in tables
    if trained and result.sampling.weighted:
        yield "The methods and probes were trained without the weights, and are scored with them."
    if failed := len(tables.get("failures", ())):
        yield f"Pretrained models missing: {failed:,}. failures.csv says why."
    yield from (note for note in result.notes if note != SEEN_ROWS or _beats_the_dst(result))


def _beats_the_dst(result: Result) -> bool:
    return "lead_high" in result.tables["audit"] and bool(
        (result.tables["audit"]["lead_high"] < 0).any()
    )


def _shows_a_gap(result: Result) -> bool:
    if "audit" in result.tables:
        return bool((result.tables["audit"]["unfairness_low"] > 0).any())
    return bool((result.tables["costs"].query("method == 'dst'")["best_unfairness_low"] > 0).any())


def has_dst(result: Result) -> bool:
    return any("dst" in curves for curves in result.curves.values())


def caveats(result: Result) -> Iterator[str]:
    words, sampling = words_of_result(result), result.sampling
    for row in (
        result.tables["costs"].drop_duplicates("notion").to_dict("records") if result.curves else []
    ):
        if names := json.loads(row["small_groups"]):
            where = "" if row["notion"] == "dp" else " in a class that it compares"
            yield (
                f"{NOTIONS[row['notion']].title}. Groups with under {MIN_RELIABLE_ROWS} of the "
                f"chart's rows{where}, too few for a reliable rate there: {_named(names)}."
            )
    unit = "" if words.is_ratio else ", in percentage points"
    yield (
        f"A {words.gap_name} is {words.gap_meaning}{unit}. Ranges are 95% intervals, which allow "
        "only for the chance of which rows were sampled."
    )
    if words.about_rates:
        yield words.about_rates
    if SEEN_ROWS in result.notes and not _beats_the_dst(result):
        yield SEEN_ROWS
    if len(compared := words.notion.groups.compared) > 1:
        titles = ", ".join(quoted(each.title) for each in compared)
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
    if sampling.weighted:
        yield "Every figure is weighted, but for the counts of rows."
    if not result.curves:
        return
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
    if sampling.subsampled:
        yield (
            "With this many rows, each model learnt from only some of them, though all are scored. "
            "A thorough fit (--thorough) learns from more, and may lift the DST a little."
        )
    rows = "the clusters" if sampling.clustered else "the rows"
    yield (
        f"The LST (label-space trade-off) is what a {words.model} could reach if it were told each "
        f"row's target and group. The labels are taken to be right, and {rows} to be independent."
    )


def _about_the_constant(table: pd.DataFrame, words: Words) -> Iterator[str]:
    rows = {row["scenario"]: row for row in table.to_dict("records")}
    every, test = rows[scenarios.AS_FITTED], rows[scenarios.TEST_ROWS]
    if test["over_constant_high"] < 0:
        yield (
            f"On the test rows a constant does better than our best {words.model}: "
            f"{words.level(test['constant_utility'])} against {words.level(test['utility'])}. The "
            "test rows seem to differ from those that it learnt from. Don't rely on these figures."
        )
    elif every["commonest_share"] > 0.999:
        nearly = "" if every["commonest_share"] > 1 - 1e-9 else "next to "
        does = words.constant(every["commonest_decision"], nearly)
        note = [
            f"Our best {words.model} {does}, because for {words.name} nothing here does better.",
            "So these figures say nothing of what fairness costs a useful one.",
        ]
        if words.utility.max_selection:
            note.append("A budget is only a cap.")
        if words.utility.name == "accuracy":
            note.append("If a rare class matters, say so with --utility balanced or --payoff.")
        yield " ".join(note)
    elif every["over_constant_low"] <= 0 or every["over_constant"] < SLIGHT * words.utility.scale:
        gain = words.gains(every, "over_constant", every["constant_utility"])
        yield (
            f"Our best {words.model} is barely better than a constant, if at all: it gains "
            f"{words.amount(gain[0])} {words.span(gain)}. With so little to lose, no cost can "
            "be large."
        )


def _about_groups(result: Result) -> Iterator[str]:
    tables, lack = result.tables, next(iter(result.notions.values())).too_few
    own = tables["audit" if "audit" in tables else "costs"].drop_duplicates("notion")
    for titles, where, names in grouped(own, "groups_left_out"):
        yield (
            f"Left out of the gap under {titles}, with {lack}{where * ('%' not in lack)}: {names}. "
            "The groups table still has their rates."
        )
    costs = tables["costs"].drop_duplicates("notion") if "costs" in tables else own
    if "audit" not in tables:
        for titles, where, names in grouped(costs, "groups_without_test_rows"):
            yield (
                f"Models are scored under {titles} without these groups, which have no test "
                f"row{where}: {names}."
            )
    else:
        fewer = costs[costs["groups_left_out"].to_numpy() != own["groups_left_out"].to_numpy()]
        for titles, _, names in grouped(fewer, "groups_left_out"):
            yield f"The chart for {titles} is of the test rows, which have too few of {names}."
    for name, notion in result.notions.items():
        if notion.relaxed:
            yield (
                f"{NOTIONS[name].title}: without the groups that have {lack} there would be none "
                "to compare. So they count in the gap, and it is mostly noise."
            )
    yield from about_unknown_groups(result)


def about_unknown_groups(result: Result) -> Iterator[str]:
    groups = result.tables["groups"].drop_duplicates(["attribute", "group"])
    for row in groups[groups["group"] == UNKNOWN].to_dict("records"):
        yield (
            f"{quoted(row['attribute'])} is unknown for {row['rows']:,} rows. They are in no "
            "comparison by that column."
        )


def grouped(costs: pd.DataFrame, column: str) -> Iterator[tuple[str, str, str]]:
    """Notions that list the same groups in this column share a note."""
    for listed, own in costs.groupby(column, sort=False):
        if names := json.loads(str(listed)):
            *others, last = (NOTIONS[name].title.lower() for name in own["notion"])
            titles = " and ".join(filter(None, [", ".join(others), last]))
            where = "" if "dp" in set(own["notion"]) else " in a class that is compared"
            yield titles, where, _named(names)


def _about_size(result: Result, words: Words) -> Iterator[str]:
    tables = result.tables
    if models := [tables[name] for name in ("audit", "leaderboard") if name in tables]:
        ends, rows = models[0][["utility_low", "utility_high"]].to_numpy(), "test_rows"
    else:
        best = tables["costs"].query("method == 'dst'")
        ends, rows = best[["best_utility_low", "best_utility_high"]].to_numpy(), "rows"
    margin = abs(words.shown(ends[:, 1]) - words.shown(ends[:, 0])).max() / 2
    if margin > WIDE * abs(words.shown(-words.utility.scale)) * (1 + words.is_error):
        clusters = ", in clusters" * result.sampling.clustered
        yield (
            f"Only {tables['costs'][rows].iloc[0]:,} rows are scored{clusters}, so these figures "
            f"are rough: one may be off by {words.amount(margin)} either way. Quote the ranges, "
            "not the single figures."
        )


def _named(groups: list[object]) -> str:
    rest = len(groups) - MAX_GROUPS_NAMED
    return ", ".join(map(quoted, groups[:MAX_GROUPS_NAMED])) + f" and {rest} more" * (rest > 0)
