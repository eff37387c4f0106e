"""The report's answers in plain sentences, none of which says more than its interval does."""

import shlex
import textwrap
from collections.abc import Iterator

import pandas as pd

from ufate.inputs.diagnostics import REVEALING, group_columns
from ufate.metrics.notion import FOUR_FIFTHS
from ufate.metrics.scores import Score
from ufate.metrics.units import Row, points
from ufate.posterior.crossfit import HALVED, HIDDEN, KNOWN
from ufate.report.notes import notes
from ufate.report.rates import about_gap, between
from ufate.report.style import method_style
from ufate.report.verdicts import Verdicts
from ufate.report.words import quoted, words_for
from ufate.results import scenarios
from ufate.results.against import UNCONSTRAINED
from ufate.results.audit import AuditResult, Result

MAX_NAMED, MAX_VERDICTS = 4, 2  # models, in all and on the first screen. Of more, the table speaks
MIN_PROXY = 0.1  # of the errors in guessing the group
SEEING = {
    "yes": "that see the groups",
    "no": "that don't see the groups",
    "in part": "that see some of the sensitive columns",
}


def outside_models(result: Result) -> pd.DataFrame:
    """Those that were audited or pretrained. A trained method is a whole family of models."""
    found = (result.tables[name] for name in ("audit", "leaderboard") if name in result.tables)
    return next(found, pd.DataFrame(columns=["model", "notion", *Score._fields], dtype=float))


def summary(result: Result, study_folder: str = "STUDY") -> str:
    """The page's first screen, for a terminal."""
    paragraphs = list(notes(result))
    for notion in result.options.notions:
        answer = Answer(result, notion)
        first, *others = answer.headlines()
        paragraphs += [f"{answer.words.title}. {first}", *others, *answer.commands(study_folder)]
    paragraphs += filter(None, [next_step(result)])
    return "".join(
        f"\n{text if text[0] == ' ' else textwrap.fill(text, 100)}\n" for text in paragraphs
    )


def next_step(result: Result) -> str | None:
    """For a study. An audit's depends on each verdict."""
    if "audit" in result.tables:
        return None
    seeing = Answer(result, result.options.notions[0]).seeing.removeprefix(",")
    scope = f"These costs are{seeing}. " if seeing else ""
    export = ", or take ours for a tolerance (ufate export)" if result.subject.is_table else ""
    return f"{scope}Next, set a model of your own against them (ufate audit){export}."


def about_proxies(result: Result) -> str | None:
    table = result.tables.get("proxies")
    if table is None or table.empty:
        return None
    others = table[table["tells"].between(MIN_PROXY, REVEALING, "left")]
    others = others[~others["feature"].isin(group_columns(table)["feature"])]
    named = [
        f"{quoted(row['feature'])} ({row['tells']:.0%})"
        for row in others.drop_duplicates("feature").head(3).to_dict("records")
    ]
    if not named:
        return (
            "No other feature alone is much of a proxy for the groups, though several together may."
        )
    return (
        f"These features are the strongest proxies for the groups: {', '.join(named)}. That is "
        "the share of the errors in guessing a row's group that each removes alone."
    )


def _areas_to_dst(comparison: list[Row], distances: list[Row]) -> dict[str, float]:
    """Of the methods that the DST bounds."""
    held_out = (row for row in distances if row["protocol"] == "held-out")
    bounded = {row["method"] for row in held_out if not row.get("sees_labels")}
    areas = {row["method"]: row["area_to_dst"] for row in comparison if row["method"] in bounded}
    return {method: area for method, area in areas.items() if pd.notna(area)}


class Answer:
    """For one notion."""

    def __init__(self, result: Result, notion: str) -> None:
        def rows(table: pd.DataFrame | None) -> list[Row]:
            return [] if table is None else [*table[table["notion"] == notion].to_dict("records")]

        self.words = words_for(result.notions[notion], result.utility)
        self._limits = {row["method"]: row for row in rows(result.tables.get("costs"))}
        self._scenarios = {row["scenario"]: row for row in rows(result.tables.get("scenarios"))}
        self._models = rows(outside_models(result))
        self._areas = _areas_to_dst(
            rows(result.tables.get("comparison")), rows(result.tables.get("distances"))
        )
        self._audited = "audit" in result.tables
        self._changes = rows(result.tables.get("changes"))
        self._is_table = result.subject.is_table
        self._decides = f"predicts {result.subject.target} =" if result.subject.target else ""
        control = result.control if isinstance(result, AuditResult) else None
        has_dst = "dst" in self._limits
        self._verdicts = Verdicts(
            self.words,
            self._decides,
            control,
            has_dst=has_dst,
            has_test_rows=has_dst and not self._changes,
            has_commands=self._is_table,
        )

    def headlines(self) -> Iterator[str]:
        """The answer for the first screen."""
        words, limit = self.words, self._limits.get("dst")
        if self._audited and len(self._models) <= MAX_VERDICTS:
            yield from (" ".join(self._verdicts.brief(model)) for model in self._models)
            theirs = (row for row in self._changes if row["model"] != UNCONSTRAINED)
            yield from map(self._verdicts.change, theirs)
        elif self._audited or not limit:
            yield " ".join(self._verdicts.of_many(self._models))
        else:
            found = f"Our best {words.model} has {words.gap(limit, 'best_unfairness')}"
            found += between(words, limit, "best_unfairness")
            if pd.isna(limit["parity_cost"]):
                yield f"{found}."
            elif words.has_four_fifths and limit["best_unfairness"] > FOUR_FIFTHS:
                cost = words.cost(limit, "four_fifths_cost")
                yield f"{found}. A ratio of four fifths costs {cost}."
            else:
                yield f"{found}. Parity costs {words.cost(limit, 'parity_cost')}."

    def sentences(self) -> Iterator[str]:
        if len(self._models) <= MAX_NAMED:
            for model in self._models:
                yield " ".join(self._verdicts.in_full(model))
        changes = self._changes[: 1 if len(self._changes) > MAX_NAMED + 1 else None]
        yield from map(self._verdicts.change, changes)
        if "dst" in self._limits:
            yield " ".join(self._about_best(self._limits["dst"]))
            yield " ".join(self._about_costs(self._limits["dst"]))
        yield from self._about_more_rows()
        yield from self._about_methods()
        if "lst" in self._limits:
            yield self._about_labels(self._limits["lst"])

    def commands(self, folder: str = "STUDY") -> Iterator[str]:
        """Those that apply the alternatives that were found."""
        named = self._models if self._is_table and len(self._models) <= MAX_NAMED else []
        found = (model for model in named if model.get("alternative") == "found")
        for level in sorted({model["alternative_level"] for model in found}):
            yield (
                f"  ufate predict NEW_ROWS --from {shlex.quote(folder)} --notion "
                f"{self.words.notion.name} --max-unfairness {level:g} --no-cautious "
                "--out decisions.csv"
            )

    def _about_best(self, limit: Row) -> Iterator[str]:
        scores = self.words.scores(limit, "best_")
        where = "On the study's rows, with" if self._changes else "With"
        yield f"{where} no regard for fairness, our best {self.words.model} {scores}."
        yield from about_gap(self.words, limit, "best_unfairness", self._decides)

    def _about_costs(self, limit: Row) -> Iterator[str]:
        words = self.words
        if pd.isna(limit["parity_cost"]):  # without classifiers, no cost is known below the noise
            least = points(limit["unfairness"])
            if pd.notna(limit["half_cost"]):
                yield f"Halving that gap costs {words.cost(limit, 'half_cost')}."
            cost = words.cost(limit, "cost")
            yield f"A gap of {least}, the least that these rows can show, costs {cost}."
            return
        if words.is_ratio:
            first = f"A ratio of four fifths costs {words.cost(limit, 'four_fifths_cost')}"
        else:
            first = f"Halving that gap costs {words.cost(limit, 'half_cost')}"
        yield f"{first}, and parity {words.cost(limit, 'parity_cost')}{self.seeing}."
        if limit["parity_cost_low"] <= 0:
            yield "Fairness may cost nothing here."
        for name in filter(self._scenarios.__contains__, (KNOWN, HIDDEN)):
            other = self._scenarios[name]
            best, parity = (
                words.level(other["utility"]),
                words.cost(other, "parity_cost", "utility"),
            )
            yield (
                f"For those {SEEING[other['sees_groups']]}, the best gets {best}, "
                f"and parity costs {parity}."
            )

    @property
    def seeing(self) -> str:
        fitted = self._scenarios.get(scenarios.AS_FITTED)
        return f", for {self.words.model}s {SEEING[fitted['sees_groups']]}" if fitted else ""

    def _about_more_rows(self) -> Iterator[str]:
        if not (half := self._scenarios.get(HALVED)):
            return
        words, moves = self.words, ("change", "change_at_parity")
        limit = self._limits["dst"]
        starts = limit["best_utility"], limit["best_utility"] - limit["parity_cost"]
        gains = (words.gains(half, name, start) for name, start in zip(moves, starts, strict=True))
        top, fair = (f"{words.digits(each[0])} {words.span(each)}" for each in gains)
        lifts = any(half[f"{name}_high"] < 0 for name in moves)
        so = "more rows would probably lift it" if lifts else "no gain from more rows shows"
        yield (
            f"With half the rows to learn from, the curve moves by {top} at its top and {fair} at "
            f"parity, so {so}."
        )

    def _about_methods(self) -> Iterator[str]:
        if len(self._areas) > 1:
            method, area = min(self._areas.items(), key=lambda each: each[1])
            apart = self.words.amount(self.words.shown(abs(area)))
            apart += " below" if area >= 0 else " above"
            yield (
                f"Of the trained methods that see only the features, {method_style(method)[0]} "
                f"does best on these rows: on average its curve is {apart} the DST. "
                "comparison_pairs.csv says whether its lead is beyond chance."
            )

    def _about_labels(self, limit: Row) -> str:
        words, oracle = self.words, self.words.oracle
        if limit["parity_cost_high"] == 0 or limit["best_unfairness_high"] == 0:
            return f"{oracle} would lose nothing to fairness."
        found = f"{oracle} would have {words.gap(limit, 'best_unfairness')}"
        if pd.isna(limit["parity_cost"]):
            return f"{found}."
        return f"{found}, and parity would cost it {words.cost(limit, 'parity_cost')}."
