"""Sentences about audited and pretrained models. None says more than its interval does."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ufate.metrics.labels import quoted
from ufate.metrics.notion import FOUR_FIFTHS
from ufate.metrics.scope import named
from ufate.metrics.units import Row
from ufate.metrics.verdict import Verdict, exceeds
from ufate.report.alternatives import AlternativeSentences
from ufate.report.failing import about_failing, about_many
from ufate.report.means import about_means
from ufate.report.rates import about_gap, between
from ufate.report.words import Words
from ufate.results.study import UNCONSTRAINED


@dataclass(frozen=True)
class ModelSentences:
    """The sentences under one notion."""

    words: Words
    verdicts: Mapping[str, Verdict]  # by model. Pretrained models have none
    groups: Sequence[Row]  # of numeric predictions, for the one notion that tells of their means
    decides: str  # the phrase before a predicted class. It is empty without a target
    control: str | None
    has_dst: bool
    has_test_rows: bool
    has_commands: bool  # whether a command can apply a fairer classifier
    alternatives: AlternativeSentences

    def brief(self, model: Row) -> Iterator[str]:
        """What was found, whom it concerns, and what to do next."""
        words = self.words
        verdict = self.verdicts[model["model"]]
        if model.get("splits_nobody"):
            yield f"{quoted(model['column'])} {verdict.void}."
            return
        name = quoted(model["model"])
        if pd.notna(model.get("median")):
            name = f"{quoted(model['column'])}, above its median of {model['median']:.12g},"
        elif pd.notna(model["threshold"]):
            name = f"{quoted(model['column'])} at a cut-off of {model['threshold']:.12g}"
        if words.is_ratio and model["selects_nobody"]:
            yield f"{name} {verdict.void}."
            return
        means = list(self._about_means(model))
        finding = self._finding(model, "unfairness", verdict)
        if verdict.scope.by_probability:
            yield "These figures are by regression."
        yield from means
        yield f"Over all cut-offs, it {finding}." if means else f"{name} {finding}."
        yield from self._about_cut_off(model, only_if_odd=True)
        yield from about_gap(words, model, "unfairness", self._action(model), brief=True)
        yield from self._other_readings(model)
        yield from self._by_weighting(model)
        if verdict.void:
            yield f"It {verdict.void}."
        elif "adjusted_unfairness" in model:
            finding = self._finding(model, "adjusted_unfairness", verdict)
            yield f"Adjusted for {quoted(self.control)}, it {finding}."
            yield from self._about_overlap(model)
        yield from about_failing(verdict, words)
        if model.get("alternative") == "found":
            yield from self.alternatives.about(model)
            if self.has_commands:
                yield "The command to apply it is below."
        elif pd.notna(model.get("lead")):
            yield self._lead(model)
            if "alternative" in model:
                yield from self.alternatives.about(model)
        elif "utility" in model and not self.has_dst and model["unfairness_low"] > 0:
            yield "To learn if a fairer model is as good, audit it against a study (--against)."

    def of_many(self, models: list[Row]) -> Iterator[str]:
        words = self.words
        column = "adjusted_unfairness" if self.control else "unfairness"
        rated = [model for model in models if not self._is_void(model)]
        rated.sort(key=lambda model: model[column])
        if not rated:
            why = self._why_void(models[0])
            yield f"None of the {len(models)} models has a figure. The first {why}."
            return
        if self.control:
            yield f"These figures are adjusted for {quoted(self.control)}."
        elif "unfairness_by_weighting" in rated[0]:
            yield "These figures are by regression."
        yield f"Of the {len(models)} models, {self._how_many_are_unfair(rated, column)}."
        if void := [model for model in models if self._is_void(model)]:
            first = quoted(void[0]["model"])
            yield f"There is no figure for {len(void)} of them: {first} {self._why_void(void[0])}."
        fairest, worst = rated[0], rated[-1]
        yield f"The fairest, {quoted(fairest['model'])}, has {words.gap(fairest, column)}."
        whom = between(words, worst, column, prefix=column.removesuffix("unfairness"))
        yield f"The least fair, {quoted(worst['model'])}, has {words.gap(worst, column)}{whom}."
        if self.control:
            yield from self._about_overlap(worst)
        if self.verdicts:
            yield from about_many(list(self.verdicts.values()), words)
        yield from self.alternatives.about_many(models)
        yield "The table of models has each one's figures."

    def _is_void(self, model: Row) -> bool:
        return self._why_void(model) is not None

    def _why_void(self, model: Row) -> str | None:
        if self.verdicts:
            return self.verdicts[model["model"]].void
        return "selects nobody" if self.words.is_ratio and model.get("selects_nobody") else None

    def in_full(self, model: Row) -> Iterator[str]:
        words = self.words
        if model.get("splits_nobody"):
            yield f"{quoted(model['column'])} {self.verdicts[model['model']].void}."
            return
        yield from self._about_cut_off(model)
        yield from self._scores(model)
        if words.is_ratio and model.get("selects_nobody"):
            yield "But it selects nobody, so that ratio says nothing."
        else:
            yield from about_gap(words, model, "unfairness", self._action(model))
        yield from self._by_weighting(model)
        if pd.notna(model.get("adjusted_unfairness")):
            yield from self._adjusted(model)
        yield from self._about_means(model)
        if pd.notna(model.get("lead")):
            yield self._lead(model)
        if "alternative" in model:
            rows = "on the test rows " if self.has_test_rows else "on the same rows "
            yield from self.alternatives.about(model, rows)

    def _about_cut_off(self, model: Row, only_if_odd: bool = False) -> Iterator[str]:
        """It is odd if a low score is the good one."""
        notion = self.words.notion
        if self.decides or pd.isna(model["threshold"]):
            return
        if not only_if_odd or notion.favorable not in (None, notion.positive):
            score = f"A {quoted(model['column'])} of {model['threshold']:.12g} or more"
            if pd.notna(model.get("median")):
                score = f"A {quoted(model['column'])} above {model['median']:.12g}"
            yield f"{score} counts as {self.words.positive}."

    def _other_readings(self, model: Row) -> Iterator[str]:
        """Where the figure alone would mislead."""
        words, notion = self.words, self.words.notion
        lower, higher = quoted(model["pair_lower_group"]), quoted(model["pair_higher_group"])
        to_highest = model.get("ratio_to_highest")  # under demographic parity alone
        if pd.notna(to_highest) and exceeds(1 - to_highest, FOUR_FIFTHS):
            yield (
                "The four-fifths rule compares with the highest rate, and "
                f"{quoted(model['lowest_group'])} has "
                f"{words.gap_number(1 - to_highest)} of that of "
                f"{quoted(model['highest_group'])}."
            )
        if notion.favorable is not None and model.get("harm_ratio", 0) > 1 / (1 - FOUR_FIFTHS):
            harm = quoted(notion.labels[1 - notion.favorable])
            how = f"{model['harm_ratio']:.1f} times as often as {higher}"
            if math.isinf(model["harm_ratio"]):
                how = f"and {higher} never does"
            doubt = "" if model["pair_sure"] else ", though that may be chance"
            yield f"{lower} gets the other decision, {harm}, {how}{doubt}."
        if model.get("pair_mean_difference", 0) < 0:
            yield (
                f"But the two distributions cross: the mean of {lower} is "
                f"{words.digits(-model['pair_mean_difference'])} higher than that of {higher}."
            )

    def change(self, row: Row) -> str:
        words = self.words
        name = f"our best {words.model}" if row["model"] == UNCONSTRAINED else quoted(row["model"])
        then = f"{words.gap_number(row['then'])} {words.gap_span(row, 'then')}"
        now = f"{words.gap_number(row['now'])} {words.gap_span(row, 'now')}"
        if row["change_low"] <= 0 <= row["change_high"]:
            verdict = "That may be chance."
        elif row["change"] > 0:
            verdict = "So it has become less fair."
        else:
            verdict = "So it has become fairer."
        moved = f"has gone from {then} to {now}"
        return f"Since the study, the {words.gap_name} of {name} {moved}. {verdict}"

    def _how_many_are_unfair(self, models: list[Row], column: str) -> str:
        if not self.words.has_four_fifths:
            n_unfair = sum(model[f"{column}_low"] > 0 for model in models)
            verb = "treats" if n_unfair == 1 else "treat"
            return f"{n_unfair} {verb} the groups differently beyond chance"
        n_failing = sum(
            exceeds(max(model[column], model.get("unfairness_by_weighting", 0)), FOUR_FIFTHS)
            for model in models
        )
        n_unsure = n_failing - sum(model[f"{column}_low"] > FOUR_FIFTHS for model in models)
        verb = "fails" if n_failing == 1 else "fail"
        clause = f"{n_failing} {verb} the four-fifths rule"
        if n_unsure:
            clause += f" on these rows, though for {n_unsure} of them that may be chance"
        return clause

    def _scores(self, model: Row) -> Iterator[str]:
        words = self.words
        name = quoted(model["model"])
        if "utility" not in model:
            yield f"The model {name} has {words.gap(model)}."
        elif not self.has_test_rows:
            yield f"The model {name} {words.scores(model)}."
        elif model.get("scored_on") == "all rows":
            yield f"On the test rows, the model {name} {words.does(model)}."
            yield f"On all {model['rows']:,} rows it has {words.gap(model)}."
        else:
            yield f"On the test rows, the model {name} {words.scores(model)}."

    def _about_means(self, model: Row) -> Iterator[str]:
        groups = [row for row in self.groups if row["model"] == model["model"]]
        has_verdict = not (self.control and math.isnan(model["adjusted_unfairness"]))
        yield from about_means(self.words, groups, self.control, has_verdict)

    def _by_weighting(self, model: Row) -> Iterator[str]:
        if "unfairness_by_weighting" in model:
            yield f"By weighting it has {self.words.gap(model, 'unfairness_by_weighting')}."

    def _adjusted(self, model: Row) -> Iterator[str]:
        gap = self.words.gap(model, "adjusted_unfairness")
        control = quoted(self.control)
        yield f"Adjusted as if every group had the same mix of {control}, it has {gap}."
        if model.get("adjusted_by") == "regression":
            smooth = json.loads(model["adjusted_smoothly_for"])
            curves = f", with {named(smooth)} as a smooth curve" if smooth else ""
            yield f"That is by regression{curves}."
        if self.words.is_error:
            yield "Each prediction is first moved to what it would be at the controls' mean."
        decides = f"then {self._action(model)}"
        yield from about_gap(self.words, model, "adjusted_unfairness", decides, prefix="adjusted_")
        if left_out := model["adjusted_rows_left_out"]:
            yield f"That leaves out {left_out:,} rows, which have no like in some other group."

    def _about_overlap(self, model: Row) -> Iterator[str]:
        if without := self.verdicts[model["model"]].not_adjusted:
            yield f"That says nothing of {named(without)}, because {model['adjusted_problem']}."
        if pd.notna(model.get("adjusted_extrapolation")):
            yield f"It is partly extrapolated, because {model['adjusted_extrapolation']}."

    def _finding(self, model: Row, column: str, verdict: Verdict) -> str:
        words = self.words
        low, high = model[f"{column}_low"], model[f"{column}_high"]
        if words.has_four_fifths:
            fails = exceeds(model[column], FOUR_FIFTHS)
            if not fails and exceeds(verdict.by_weighting or 0, FOUR_FIFTHS):
                return (
                    f"has {words.gap(model, column)}, but by weighting fails the four-fifths rule"
                )
            finding = f"{'fails' if fails else 'meets'} the four-fifths rule"
            # The rule is about the decision that people want, which may not be the positive one.
            if words.notion.favorable is None:
                finding += f" for {words.positive}"
            if not fails and len(verdict.scope.attributes) > 1:
                finding += " within each column"
            if not fails and verdict.scope.groups_left_out:
                finding += " among the larger groups"
            elif not fails and verdict.not_adjusted and column == "adjusted_unfairness":
                finding += " among the groups that can be compared"
            if low <= FOUR_FIFTHS < high:
                finding += " on these rows, though that may be chance"
        elif low > 0:
            finding = "treats the groups differently"
        elif words.is_ratio and words.references and words.notion.favorable is not None:
            finding = "leaves no group worse off than the reference beyond chance"
        else:
            finding = "shows no difference beyond chance"
        against = f" to {words.references}" if words.is_ratio and words.references else ""
        limit = None if words.has_four_fifths else verdict.limit
        return f"{finding}, with {words.gap(model, column, limit)}{against}"

    def _action(self, model: Row) -> str:
        """The phrase before a decision's label."""
        if self.decides:
            return self.decides
        if pd.notna(model["threshold"]):
            return "gives"
        return f"gives {model['column']} ="

    def _lead(self, model: Row) -> str:
        """By how much the DST is above or below the model, at the model's gap."""
        if model["region"] == "over-budget":
            return "It selects more than the budget allows, so our limits don't bind it."
        words = self.words
        where = f"At the same {words.gap_name}"
        if self.has_test_rows and model.get("scored_on") == "all rows":
            gap = words.gap_number(model["test_unfairness"])
            where = f"At its {words.gap_name} on the test rows, {gap}"
        lead = words.gains(model, "lead", model["utility"])
        if model["lead"] >= 0:
            direction = "better"
        else:
            direction = "worse"
            lead = [-gain for gain in lead]
        sentence = f"{where}, our {words.model}s do {direction} by {words.amount(lead[0])}"
        if pd.notna(model["lead_low"]):
            sentence += f" {words.span(lead)}"
            if model["lead_low"] <= 0 <= model["lead_high"]:
                sentence += ", which may be chance"
        elif model["region_uncertain"]:
            sentence += ", which is within the uncertainty"
        return f"{sentence}."
