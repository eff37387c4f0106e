"""Sentences about audited and pretrained models. None says more than its interval does."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ufate.metrics.notion import FOUR_FIFTHS
from ufate.metrics.units import Row
from ufate.report.rates import about_gap, between
from ufate.report.words import Words, quoted
from ufate.results.against import UNCONSTRAINED


@dataclass(frozen=True)
class Verdicts:
    """Under one notion."""

    words: Words
    decides: str  # what leads up to a predicted class, if there is a target
    control: str | None
    has_dst: bool
    has_test_rows: bool
    has_commands: bool  # that apply an alternative

    def brief(self, model: Row) -> Iterator[str]:
        """What was found, whom it concerns, and what to do next."""
        words, name = self.words, quoted(model["model"])
        if pd.notna(model["threshold"]):
            name = f"{quoted(model['column'])} at a cut-off of {model['threshold']:g}"
        if words.is_ratio and model["selects_nobody"]:
            yield f"{name} selects nobody, so it has no ratio."
            return
        yield f"{name} {self._finding(model, 'unfairness')}."
        yield from about_gap(words, model, "unfairness", self._action(model), brief=True)
        if "adjusted_unfairness" in model:
            finding = self._finding(model, "adjusted_unfairness")
            yield f"Adjusted for {quoted(self.control)}, it {finding}."
        if model.get("alternative") == "found":
            scores = words.scores(model, "alternative_")
            yield f"{self._alternative(model)}: it {scores}."
            if self.has_commands:
                yield "The command to apply it is below."
        elif pd.notna(model.get("lead")):
            yield self._lead(model)
        elif "utility" in model and not self.has_dst and model["unfairness_low"] > 0:
            yield "To learn if a fairer model is as good, audit it against a study (--against)."

    def of_many(self, models: list[Row]) -> Iterator[str]:
        words, models = self.words, sorted(models, key=lambda model: model["unfairness"])
        rated = [model for model in models if not (words.is_ratio and model["selects_nobody"])]
        if not rated:
            yield f"None of the {len(models)} models selects anybody, so they have no ratio."
            return
        if words.has_four_fifths:
            failing = sum(round(model["unfairness"], 12) > FOUR_FIFTHS for model in rated)
            found = f"{failing} fail{'s' * (failing == 1)} the four-fifths rule"
            if unsure := failing - sum(model["unfairness_low"] > FOUR_FIFTHS for model in rated):
                found += f" on these rows, though for {unsure} of them that may be chance"
        else:
            sure = sum(model["unfairness_low"] > 0 for model in rated)
            found = f"{sure} treat{'s' * (sure == 1)} the groups differently beyond chance"
        yield f"Of the {len(models)} models, {found}."
        fairest, worst = rated[0], rated[-1]
        yield f"The fairest, {quoted(fairest['model'])}, has {words.gap(fairest)}."
        whom = between(words, worst, "unfairness")
        yield f"The least fair, {quoted(worst['model'])}, has {words.gap(worst)}{whom}."
        yield "The table of models has each one's figures."

    def in_full(self, model: Row) -> Iterator[str]:
        words, name = self.words, f"The model {quoted(model['model'])}"
        decides = self.decides or self._action(model)
        if not self.decides and pd.notna(model["threshold"]):
            score = f"A {quoted(model['column'])} of {model['threshold']:g} or more"
            yield f"{score} counts as {words.positive}."
        if "utility" not in model:
            yield f"{name} has {words.gap(model)}."
        elif not self.has_test_rows:
            yield f"{name} {words.scores(model)}."
        elif model.get("scored_on") == "all rows":
            yield f"On the test rows, {name[0].lower()}{name[1:]} {words.does(model)}."
            yield f"On all {model['rows']:,} rows it has {words.gap(model)}."
        else:
            yield f"On the test rows, {name[0].lower()}{name[1:]} {words.scores(model)}."
        if words.is_ratio and model.get("selects_nobody"):
            yield "But it selects nobody, so that ratio says nothing."
        else:
            yield from about_gap(words, model, "unfairness", decides)
        if "adjusted_unfairness" in model:
            gap, left_out = words.gap(model, "adjusted_unfairness"), model["adjusted_rows_left_out"]
            control = quoted(self.control)
            yield f"Adjusted as if every group had the same mix of {control}, it has {gap}."
            yield from about_gap(
                words, model, "adjusted_unfairness", f"then {decides}", "adjusted_"
            )
            if left_out:
                yield f"That leaves out {left_out:,} rows, at values that some group lacks."
        if pd.notna(model.get("lead")):
            yield self._lead(model)
        if model.get("alternative") == "found":
            scores = self.words.scores(model, "alternative_")
            rows = "the test rows" if self.has_test_rows else "the same rows"
            yield f"{self._alternative(model)}: on {rows} it {scores}."
        elif "alternative" in model:
            yield f"None of our {words.model}s is shown to be fairer and as good. One may be."

    def change(self, row: Row) -> str:
        words = self.words
        name = f"our best {words.model}" if row["model"] == UNCONSTRAINED else quoted(row["model"])
        then, now = (
            f"{words.gap_number(row[n])} {words.gap_span(row, n)}" for n in ("then", "now")
        )
        verdict = "That may be chance."
        if not row["change_low"] <= 0 <= row["change_high"]:
            verdict = f"So it has become {'less fair' if row['change'] > 0 else 'fairer'}."
        moved = f"has gone from {then} to {now}"
        return f"Since the study, the {words.gap_name} of {name} {moved}. {verdict}"

    def _finding(self, model: Row, column: str) -> str:
        low, high, gap = (
            model[f"{column}_low"],
            model[f"{column}_high"],
            self.words.gap(model, column),
        )
        if not self.words.has_four_fifths:
            sure, unsure = "treats the groups differently", "shows no difference beyond chance"
            return f"{sure if low > 0 else unsure}, with {gap}"
        verdict = "meets" if round(model[column], 12) <= FOUR_FIFTHS else "fails"
        doubt = " on these rows, though that may be chance" * (low <= FOUR_FIFTHS < high)
        # The rule is about the decision that people want, which may be the other one.
        of = f" for {self.words.positive}" * (self.words.notion.favorable is None)
        return f"{verdict} the four-fifths rule{of}{doubt}, with {gap}"

    def _action(self, model: Row) -> str:
        """What leads up to a decision's label."""
        thresholded = pd.notna(model["threshold"])
        return self.decides or ("gives" if thresholded else f"gives {model['column']} =")

    def _alternative(self, model: Row) -> str:
        lost = -self.words.gain(-model["margin"], model["utility"])
        margin = f", or within {self.words.amount(lost)}" * bool(model["margin"])
        return f"One of our {self.words.model}s is fairer, and at least as good{margin}"

    def _lead(self, model: Row) -> str:
        words, sign = self.words, 1 if model["lead"] >= 0 else -1
        if model["region"] == "over-budget":
            return "It selects more than the budget allows, so our limits don't bind it."
        where = f"At the same {words.gap_name}"
        if self.has_test_rows and model.get("scored_on") == "all rows":
            gap = words.gap_number(model["test_unfairness"])
            where = f"At its {words.gap_name} on the test rows, {gap}"
        lead = [sign * each for each in words.gains(model, "lead", model["utility"])]
        found = f"{where}, our {words.model}s do {'better' if sign > 0 else 'worse'} by "
        found += words.amount(lead[0])
        if pd.isna(model["lead_low"]):
            doubt = ", which is within the uncertainty" * bool(model["region_uncertain"])
            return f"{found}{doubt}."
        doubt = ", which may be chance" * bool(model["lead_low"] <= 0 <= model["lead_high"])
        return f"{found} {words.span(lead)}{doubt}."
