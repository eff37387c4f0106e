"""Sentences about a fairer alternative to a model, and the command that applies it."""

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from ufate.frontier.scorecard import DIRECTIONS, SCORECARD
from ufate.metrics.labels import quoted
from ufate.metrics.units import Row, points
from ufate.report.words import Words

# Two shares of the rows differ by this much, or by this factor, before the first screen says so.
MIN_VOLUME_CHANGE = 0.01
MIN_VOLUME_FACTOR = 1.1


class Command(NamedTuple):
    model: str  # to which it applies the alternative
    line: str
    kind: str  # of what it applies
    figures: str  # that it will print, if those are not the audit's


@dataclass(frozen=True)
class AlternativeSentences:
    """Under one notion."""

    words: Words
    side_by_side: Sequence[Row]  # everybody's row comes first for each model
    scorecards: Sequence[Row]

    def about(self, model: Row, rows: str = "") -> Iterator[str]:
        """`rows` says which the figures are of, as in "on the same rows "."""
        words, kind = self.words, self._kind(model)
        if model["alternative"] == "found":
            clause = f"One of our {kind}s is fairer, and at least as good"
            if model["margin"]:
                lost = -words.gain(-model["margin"], model["utility"])
                clause += f", or within {words.amount(lost)}"
            yield f"{clause}: {rows}it {words.scores(model, 'alternative_')}."
            yield from self._about_volume(model)
        else:
            yield f"None of our {kind}s is shown to be fairer and as good. One may be."
        yield from self._about_price(model)

    def command(self, model: Row, folder: str) -> Command:
        words = self.words
        line = ["ufate", "predict", "NEW_ROWS", "--from", folder, "--notion", words.notion.name]
        line += ["--max-unfairness", f"{model['alternative_level']:g}", "--no-cautious"]
        if self._kind(model) == SCORECARD:
            line += ["--model", SCORECARD]
            spelled = {sign: word for word, sign in DIRECTIONS.items()}
            for name, sign in json.loads(model["alternative_monotone"]).items():
                line += ["--monotone", f"{name}={spelled[sign]}"]
        figures = ""
        if pd.notna(model.get("alternative_study_utility")):
            figures = (
                "The command describes it by all of the study's rows, where it "
                f"{words.scores(model, 'alternative_study_')}."
            )
        line += ["--out", "decisions.csv"]
        return Command(model["model"], shlex.join(line), self._kind(model), figures)

    def about_many(self, models: Sequence[Row]) -> Iterator[str]:
        if n_improved := sum(model.get("alternative") == "found" for model in models):
            kind = self._kind(models[0])
            yield f"For {n_improved} of them, one of our {kind}s is fairer and at least as good."

    def _kind(self, model: Row) -> str:
        return SCORECARD if model.get("alternative_model") == SCORECARD else self.words.model

    def _about_volume(self, model: Row) -> Iterator[str]:
        everybody = next((row for row in self.side_by_side if row["model"] == model["model"]), None)
        if everybody is None:
            return
        ours, theirs = everybody["alternative_selection_rate"], everybody["selection_rate"]
        low, high = sorted([ours, theirs])
        differs = high - low >= MIN_VOLUME_CHANGE or high > MIN_VOLUME_FACTOR * low
        if differs and points(ours) != points(theirs):
            yield (
                f"But it gives {quoted(everybody['class'])} to {points(ours)}% of the rows, where "
                f"the model gives it to {points(theirs)}%."
            )

    def _about_price(self, model: Row) -> Iterator[str]:
        """Of the alternative, or else of the scorecard that is about as fair as the model."""
        priced = [row for row in self.scorecards if pd.notna(row.get("lead"))]
        if not priced:
            return
        if model["alternative"] == "found":
            (card,) = [row for row in priced if row["tolerance"] == model["alternative_level"]]
        else:
            card = min(priced, key=lambda row: abs(row["unfairness"] - model["unfairness"]))
            yield f"The one that is nearest to it in fairness {self.words.scores(card)}."
        yield self.words.price_of_scorecards(card, "lead", "that scorecard's")
