"""The report's answers in plain sentences, none of which says more than its interval does."""

import textwrap
from collections.abc import Iterator

import pandas as pd

from ufate.inputs.diagnostics import REVEALING, group_columns
from ufate.metrics.labels import quoted
from ufate.metrics.notion import FOUR_FIFTHS
from ufate.metrics.scores import Score
from ufate.metrics.units import Row, points
from ufate.posterior.crossfit import HALVED, HIDDEN, KNOWN
from ufate.report.alternatives import AlternativeSentences, Command
from ufate.report.means import mean_differences
from ufate.report.models import ModelSentences
from ufate.report.notes import notes
from ufate.report.rates import about_gap, between
from ufate.report.style import method_style
from ufate.report.words import words_for
from ufate.results import scenarios
from ufate.results.audit import AuditResult, Result
from ufate.results.study import UNCONSTRAINED
from ufate.results.verdicts import verdicts_of

# With more models than these, the reader is sent to the table of models.
MAX_NAMED = 4  # in the full answers
MAX_VERDICTS = 2  # on the first screen
MIN_PROXY = 0.1  # a proxy removes at least this share of the errors in guessing the group
ALL_BUT = 0.9  # of a classifier's gain over a constant, which a cost may take
FAR_LOWER = 0.7  # than our cost: the upper bound of the cost with the groups known
SEEING = {
    "yes": "that see the groups",
    "no": "that don't see the groups",
    "in part": "that see some of the sensitive columns",
    "not checked": "that are not told the groups, though their features may show them",
}


def outside_models(result: Result) -> pd.DataFrame:
    """The audited or pretrained models. A trained method is a family of models, and is left out."""
    for name in ("audit", "leaderboard"):
        if name in result.tables:
            return result.tables[name]
    return pd.DataFrame(columns=["model", "notion", *Score._fields], dtype=float)


def has_two_samples(result: Result) -> bool:
    """Whether its costs are from all rows and its models are placed on the test rows, as in a
    study with trained models, and in an audit that version 0.3 stored."""
    if "costs" not in result.tables or "changes" in result.tables:
        return False
    return bool((result.tables["costs"]["rows"] != result.tables["costs"]["scored_rows"]).any())


def summary(result: Result, study_folder: str = "STUDY") -> str:
    """The page's first screen, for a terminal."""
    paragraphs = list(notes(result))
    for notion in result.options.notions:
        answer = Answer(result, notion)
        first_headline, *later_headlines = answer.headlines()
        paragraphs.append(f"{answer.words.title}. {first_headline}")
        paragraphs.extend(later_headlines)
        for command in answer.commands(study_folder):
            if len(outside_models(result)) > len(result.options.notions):  # it has several
                paragraphs.append(f"The alternative to {quoted(command.model)}:")
            paragraphs.append(f"  {command.line}")
            if command.figures:
                paragraphs.append(command.figures)
    if result.curves and answer.words.about_measure:
        paragraphs.append(answer.words.about_measure)
    if advice := next_step(result):
        paragraphs.append(advice)
    return "".join(f"\n{_wrapped(paragraph)}\n" for paragraph in paragraphs)


def _wrapped(paragraph: str) -> str:
    """A command is indented, and stays on one line so that it can be copied."""
    if paragraph.startswith(" "):
        return paragraph
    return textwrap.fill(paragraph, 100, break_on_hyphens=False)


def next_step(result: Result) -> str | None:
    """What to do after a study. After an audit, each model's verdict says that."""
    if "audit" in result.tables:
        return None
    seeing = Answer(result, result.options.notions[0]).seeing.removeprefix(",")
    scope = f"These costs are{seeing}. " if seeing else ""
    export = ""
    if result.subject.decides_new_rows:
        export = ", or take ours for a tolerance (ufate export)"
    return f"{scope}Next, set a model of your own against them (ufate audit){export}."


def about_proxies(result: Result) -> str | None:
    table = result.tables.get("proxies")
    if table is None:
        return None
    unchecked = ""
    if n_unchecked := _n_unchecked(result):
        which = f"{n_unchecked:,} of the {len(result.subject.features):,} features"
        unchecked = f"Not checked for showing the groups or leaking the target: {which}."
    if not result.subject.is_table:
        return "Whether the features show the groups or leak the target was not checked."
    if table.empty:
        return unchecked
    proxies = table[table["tells"].between(MIN_PROXY, REVEALING, inclusive="left")]
    proxies = proxies[~proxies["feature"].isin(group_columns(table)["feature"])]
    strongest = [
        f"{quoted(row['feature'])} ({row['tells']:.0%})"
        for row in proxies.drop_duplicates("feature").head(3).to_dict("records")
    ]
    if strongest:
        finding = (
            f"These features are the strongest proxies for the groups: {', '.join(strongest)}. "
            "That is the share of the errors in guessing a row's group that each removes alone."
        )
    else:
        which = "feature that was checked" if unchecked else "feature"
        finding = (
            f"No other {which} alone is much of a proxy for the groups, though several together "
            "may."
        )
    return f"{finding} {unchecked}".strip()


def _n_unchecked(result: Result) -> int:
    """Of the features, as proxies."""
    checked = result.tables["proxies"]["feature"].nunique() if result.subject.is_table else 0
    return len(result.subject.features) - checked


def _areas_to_dst(comparison: list[Row], distances: list[Row]) -> dict[str, float]:
    """By method, for those that the DST bounds: they saw neither the test rows nor the labels."""
    held_out = (row for row in distances if row["protocol"] == "held-out")
    bounded = {row["method"] for row in held_out if not row.get("sees_labels")}
    areas = {row["method"]: row["area_to_dst"] for row in comparison if row["method"] in bounded}
    return {method: area for method, area in areas.items() if pd.notna(area)}


class Answer:
    """What a result says under one notion."""

    def __init__(self, result: Result, notion: str) -> None:
        def rows(table: pd.DataFrame | None) -> list[Row]:
            if table is None:
                return []
            return list(table[table["notion"] == notion].to_dict("records"))

        self.words = words_for(result.notions[notion], result.utility)
        self._limits = {row["method"]: row for row in rows(result.tables.get("costs"))}
        self._scenarios = {row["scenario"]: row for row in rows(result.tables.get("scenarios"))}
        fitted = self._scenarios.get(scenarios.AS_FITTED)
        self._sees = fitted["sees_groups"] if fitted else None
        if self._sees == "no" and _n_unchecked(result):  # a stored study's table may say so
            self._sees = "not checked"
        self._models = rows(outside_models(result))
        self._areas = _areas_to_dst(
            rows(result.tables.get("comparison")), rows(result.tables.get("distances"))
        )
        self._audited = "audit" in result.tables
        self._changes = rows(result.tables.get("changes"))
        self._has_commands = result.subject.decides_new_rows
        self._decides = f"predicts {result.subject.target} =" if result.subject.target else ""
        has_dst = "dst" in self._limits
        verdicts = verdicts_of(result) if self._audited else []
        self._alternatives = AlternativeSentences(
            self.words,
            rows(result.tables.get("alternatives")),
            rows(result.tables.get("scorecards")),
        )
        self._sentences = ModelSentences(
            words=self.words,
            verdicts={each.model: each for each in verdicts if each.scope.notion == notion},
            groups=mean_differences(result) if notion == result.options.notions[0] else [],
            decides=self._decides,
            control=result.control if isinstance(result, AuditResult) else None,
            has_dst=has_dst,
            has_test_rows=has_two_samples(result),
            has_commands=self._has_commands,
            alternatives=self._alternatives,
        )

    def headlines(self) -> Iterator[str]:
        """The answer for the first screen."""
        if self._audited and len(self._models) <= MAX_VERDICTS:
            for model in self._models:
                yield " ".join(self._sentences.brief(model))
            for change in self._changes:
                if change["model"] != UNCONSTRAINED:
                    yield self._sentences.change(change)
        elif self._audited or "dst" not in self._limits:
            yield " ".join(self._sentences.of_many(self._models))
        else:
            yield self._study_headline(self._limits["dst"])

    def sentences(self) -> Iterator[str]:
        if len(self._models) <= MAX_NAMED:
            for model in self._models:
                yield " ".join(self._sentences.in_full(model))
        changes = self._changes  # our best classifier's, then each model's
        if len(changes) > MAX_NAMED + 1:
            changes = changes[:1]
        yield from map(self._sentences.change, changes)
        if "dst" in self._limits:
            yield " ".join(self._about_best(self._limits["dst"]))
            yield " ".join(self._about_costs(self._limits["dst"]))
        yield from self._about_more_rows()
        yield from self._about_methods()
        if "lst" in self._limits:
            yield self._about_labels(self._limits["lst"])

    def commands(self, folder: str = "STUDY") -> list[Command]:
        """The commands that apply the fairer classifiers that an audit found."""
        if not self._has_commands or len(self._models) > MAX_NAMED:
            return []
        improved = [model for model in self._models if model.get("alternative") == "found"]
        return [self._alternatives.command(model, folder) for model in improved]

    def _study_headline(self, limit: Row) -> str:
        words = self.words
        whom = between(words, limit, "best_unfairness")
        best = f"Our best {words.model} has {words.gap(limit, 'best_unfairness')}{whom}."
        if pd.isna(limit["parity_cost"]):
            return best
        if words.has_four_fifths and limit["best_unfairness"] > FOUR_FIFTHS:
            column = "four_fifths_cost"
            sentences = [best, f"A ratio of four fifths costs {words.cost(limit, column)}."]
        else:
            column = "parity_cost"
            sentences = [best, f"Parity costs {words.cost(limit, column)}."]
        gain = limit["best_utility"] - limit["trivial_utility"]
        if limit[f"{column}_low"] > 0 and limit[column] >= ALL_BUT * gain:
            sentences.append("That brings it down to a constant decision, or nearly.")
        known = self._scenarios.get(KNOWN)
        if known and known["parity_cost_high"] < FAR_LOWER * limit["parity_cost"]:
            cost = words.cost(known, "parity_cost", "utility")
            sentences.append(f"If the groups were a feature too, parity would cost only {cost}.")
        return " ".join(sentences)

    def _about_best(self, limit: Row) -> Iterator[str]:
        scores = self.words.scores(limit, "best_")
        where = "On the study's rows, with" if self._changes else "With"
        yield f"{where} no regard for fairness, our best {self.words.model} {scores}."
        yield from about_gap(self.words, limit, "best_unfairness", self._decides)

    def _about_costs(self, limit: Row) -> Iterator[str]:
        words = self.words
        if pd.isna(limit["parity_cost"]):  # without classifiers, no cost is known below the noise
            least_gap = points(limit["unfairness"])
            if pd.notna(limit["half_cost"]):
                yield f"Halving that gap costs {words.cost(limit, 'half_cost')}."
            cost = words.cost(limit, "cost")
            yield f"A gap of {least_gap}, the least that these rows can show, costs {cost}."
            return
        if words.is_ratio:
            first = f"A ratio of four fifths costs {words.cost(limit, 'four_fifths_cost')}"
        else:
            first = f"Halving that gap costs {words.cost(limit, 'half_cost')}"
        yield f"{first}, and parity {words.cost(limit, 'parity_cost')}{self.seeing}."
        if limit["parity_cost_low"] <= 0:
            yield "Fairness may cost nothing here."
        for name in (KNOWN, HIDDEN):
            if name not in self._scenarios:
                continue
            scenario = self._scenarios[name]
            best = words.level(scenario["utility"])
            parity_cost = words.cost(scenario, "parity_cost", "utility")
            yield (
                f"For those {SEEING[scenario['sees_groups']]}, the best gets {best}, "
                f"and parity costs {parity_cost}."
            )

    @property
    def seeing(self) -> str:
        """A clause that says whether our classifiers see the groups, if that is known."""
        return f", for {self.words.model}s {SEEING[self._sees]}" if self._sees else ""

    def _about_more_rows(self) -> Iterator[str]:
        halved = self._scenarios.get(HALVED)
        if not halved:
            return
        words = self.words

        def move(column: str, start: float) -> str:
            gain = words.gains(halved, column, start)
            return f"{words.digits(gain[0])} {words.span(gain)}"

        limit = self._limits["dst"]
        at_top = move("change", limit["best_utility"])
        at_parity = move("change_at_parity", limit["best_utility"] - limit["parity_cost"])
        if halved["change_high"] < 0 or halved["change_at_parity_high"] < 0:
            conclusion = "more rows would probably lift it"
        else:
            conclusion = "no gain from more rows shows"
        yield (
            f"With half the rows to learn from, the curve moves by {at_top} at its top and "
            f"{at_parity} at parity, so {conclusion}."
        )

    def _about_methods(self) -> Iterator[str]:
        if len(self._areas) < 2:
            return
        best_method = min(self._areas, key=lambda method: self._areas[method])
        area = self._areas[best_method]
        distance = self.words.amount(self.words.shown(abs(area)))
        side = "below" if area >= 0 else "above"
        yield (
            f"Of the trained methods that see only the features, {method_style(best_method).name} "
            f"does best on these rows: on average its curve is {distance} {side} the DST. "
            "comparison_pairs.csv says whether its lead is beyond chance."
        )

    def _about_labels(self, limit: Row) -> str:
        words = self.words
        if limit["parity_cost_high"] == 0 or limit["best_unfairness_high"] == 0:
            return f"{words.oracle} would lose nothing to fairness."
        has_gap = f"{words.oracle} would have {words.gap(limit, 'best_unfairness')}"
        if pd.isna(limit["parity_cost"]):
            return f"{has_gap}."
        return f"{has_gap}, and parity would cost it {words.cost(limit, 'parity_cost')}."
