"""Our classifiers as alternatives to a user's model, and what changes for whom if one is used."""

import json
from functools import cache
from typing import Any

import numpy as np

from ufate.frontier.paired import Alternative, alternative_to, lead_of
from ufate.frontier.placement import ReferenceCurves
from ufate.frontier.scorecard import ENSEMBLE, SCORECARD, ScorecardSpec
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import group_name
from ufate.metrics.units import ENDS
from ufate.metrics.utility import SquaredError
from ufate.results.tables import with_bounds

# An alternative's columns, as far as its score has them.
SCORES = [
    *(name + end for name in ("unfairness", "utility", "accuracy", "rmse") for end in ENDS),
    "auc",
]
EVERYBODY = "(everybody)"


class Alternatives:
    """Under one notion, and on the rows of the `reference`. With a `spec` they are scorecards."""

    def __init__(self, reference: ReferenceCurves, spec: ScorecardSpec | None) -> None:
        assert reference.rules
        self._reference = reference
        self._sample = reference.sample
        self._selector = reference.rules.selector
        self._spec = spec
        self._can_be_applied = reference.rules.posterior.decides_new_rows
        self._on_the_studys_rows = self._sample.rows.all() and not reference.rules.path.origin
        # Many models share an alternative.
        self._own_counts = cache(self._selector.aimed_counts)
        self._own_score = cache(self._selector.aimed_score)

    def to(
        self, decisions: np.ndarray, margin: float
    ) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """A model's columns of audit.csv, and its rows of alternatives.csv."""
        sample = self._sample
        theirs = sample.one_hot(decisions)
        ours = self._selector.aimed_decisions(self._spec)
        alternative = alternative_to(ours, sample, theirs, margin)
        names = [name for name in SCORES if name in self._reference.curves["dst"].best._fields]
        columns = {
            "alternative": "not found",
            **{f"alternative_{name}": np.nan for name in names},
            "alternative_level": np.nan,
            "alternative_model": ENSEMBLE if self._spec is None else SCORECARD,
        }
        if self._spec is not None:
            monotone = self._selector.scorecards(self._spec).monotone
            columns["alternative_monotone"] = json.dumps(monotone, ensure_ascii=False)
        if alternative is None:
            return columns, []
        counts = self._counts(alternative)
        score = self._score(counts)
        # Where many rows tie, the classifier itself may do otherwise than those of the folds.
        if score["unfairness"] >= sample.notion.unfairness(sample.counts(theirs)):
            return columns, []
        columns |= {"alternative": "found", "alternative_level": alternative.level}
        columns |= {f"alternative_{name}": score[name] for name in names}
        if self._can_be_applied and not self._on_the_studys_rows:
            described = self._own_score(alternative.level, self._spec)._asdict()
            columns |= {f"alternative_study_{name}": described[name] for name in names}
        return columns, self._side_by_side(theirs, alternative.proba, counts)

    def curve(self) -> list[dict[str, Any]]:
        """The rows of scorecards.csv: each tolerance's scores, and the DST's lead over it."""
        sample, path = self._sample, self._reference.path
        rows = []
        for level, decisions in self._selector.aimed_decisions(self._spec):
            proba = decisions[sample.rows]
            row = {"notion": sample.notion.name, "tolerance": level}
            row |= self._score(self._counts(Alternative(level, proba)))
            if path:
                lead, interval = lead_of(path, sample, proba, sample.score(proba))
                row |= with_bounds("lead", [lead, interval.low, max(interval.high, lead)])
            rows.append(row)
        return rows

    def _counts(self, alternative: Alternative) -> Counts:
        """On the study's own rows, those that the classifier gives of itself."""
        if self._can_be_applied and self._on_the_studys_rows:
            return self._own_counts(alternative.level, self._spec)
        return self._sample.counts(alternative.proba)

    def _score(self, counts: Counts) -> dict[str, Any]:
        return self._sample.notion.score(counts, self._sample.utility)._asdict()

    def _side_by_side(self, theirs: Floats, ours: Floats, counts: Counts) -> list[dict[str, Any]]:
        """Of everybody, and then of each group. `counts` are ours."""
        sample, notion = self._sample, self._sample.notion
        decision = notion.positive if notion.favorable is None else notion.favorable
        if isinstance(sample.utility, SquaredError):
            return []
        if decision is None and len(notion.labels) > 2:  # no one decision is to be gained or lost
            return []
        decision = notion.selected if decision is None else decision
        had, has = theirs[:, decision], ours[:, decision]
        n_subgroups = len(notion.groups.subgroups)
        sizes, gained, lost = (
            np.bincount(sample.s, sample.weights * shares, n_subgroups)
            for shares in (1, has * (1 - had), had * (1 - has))
        )
        groups = [("", EVERYBODY, np.full(n_subgroups, True))]
        for attribute in notion.groups.compared:
            names = map(group_name, attribute.names)
            groups += [
                (attribute.title, *each) for each in zip(names, attribute.members, strict=True)
            ]

        their_table = sample.counts(theirs).table
        rows = []
        for title, name, members in groups:
            if not sizes[members].any():
                continue
            their_rate, their_precision = _rate_and_precision(their_table[:, members], decision)
            our_rate, our_precision = _rate_and_precision(counts.table[:, members], decision)
            # Those who swap places. The rest of the change is the net one, so the rates add up.
            swapped = min(gained[members].sum(), lost[members].sum()) / sizes[members].sum()
            rows.append(
                {
                    "attribute": title,
                    "group": name,
                    "rows": round(counts.rows[:, members].sum()),
                    "class": notion.labels[decision],
                    "selection_rate": their_rate,
                    "alternative_selection_rate": our_rate,
                    "precision": their_precision,
                    "alternative_precision": our_precision,
                    "gains": swapped + max(our_rate - their_rate, 0),
                    "loses": swapped + max(their_rate - our_rate, 0),
                }
            )
        return rows


def _rate_and_precision(table: Floats, decision: int) -> tuple[float, float]:
    """From [class, subgroup, decision]: the share that gets the decision, and the share of those
    whose class it is."""
    selected = table[:, :, decision].sum()
    precision = table[decision, :, decision].sum() / selected if selected > 0 else np.nan
    return float(selected / table.sum()), float(precision)
