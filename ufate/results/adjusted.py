"""Rates as if every group had the same mix of the controls. docs/controls.md has the methods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ufate.frontier.ordered import counts_under
from ufate.inputs.predictions import Decisions
from ufate.inputs.task import Task
from ufate.metrics.groups import Mask
from ufate.metrics.intervals import Floats, Rates
from ufate.metrics.labels import Codes, quoted
from ufate.metrics.notion import Notion
from ufate.results.controls import Control, joint_codes
from ufate.results.group_model import GroupModel

MAX_UNLIKE = 0.5  # of the rows, which a group that can be adjusted may have none like
FEW_UNLIKE = 0.1  # with more, a note says that its figure is extrapolated
MAX_INFLATION = 10  # of a difference's variance. Beyond it the controls all but tell the groups
MAX_COLUMNS = 4000  # of a regression
MIN_ROWS_A_COLUMN = 3
OUTLYING = 0.01  # of the numeric predictions, at each end
# The controls give the predictions away if they leave less than this share of their variance.
MIN_UNEXPLAINED, MIN_UNEXPLAINED_OF_NUMBERS = 0.05, 0.001


class Adjusted(NamedTuple):
    rates: Rates  # [kept group, rate]
    levels: Floats | None  # of numeric predictions, as they are at the controls' mean
    is_given_away: bool  # whether the controls alone all but settle the predictions


@dataclass(frozen=True, eq=False)
class Adjustment:
    """For some groups, among the rows of one stratum."""

    task: Task
    controls: Sequence[Control]
    stratum: Mask
    in_stratum: Mask  # the scored rows of that stratum, but for those of groups that are not kept
    members: Mask  # [group, subgroup]
    kept: Mask  # the groups that overlap enough with the others
    problems: dict[int, str]  # why each other group does not, as a clause

    @cached_property
    def _group_of(self) -> Codes:
        """Each of the task's rows' place among the kept groups, or −1."""
        members = self.members[self.kept]
        places = np.where(members.any(axis=0), members.argmax(axis=0), -1)[self.task.s.codes]
        return np.where(self.in_stratum, places, -1)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self._group_of >= 0)

    @property
    def groups(self) -> Codes:
        return self._group_of[self.rows]

    @cached_property
    def matches(self) -> bool:
        """Whether every group has rows with each combination of the controls' values."""
        n_groups = self.kept.sum()
        codes = joint_codes(self.controls, self.rows, most=len(self.rows) // n_groups)
        if codes is None:
            return False
        n_cells = (codes.max() + 1) * n_groups
        return bool(np.bincount(codes * n_groups + self.groups, minlength=n_cells).all())

    @cached_property
    def model(self) -> GroupModel:
        terms = [control.term(self.rows) for control in self.controls]
        return GroupModel.of(self.task, self.rows, self.groups, int(self.kept.sum()), terms)

    @cached_property
    def unlike(self) -> Floats:
        """[control, kept group]: the share of the rows that the group has none like."""
        n_groups = int(self.kept.sum())
        return np.array(
            [each.shares_unlike(self.rows, self.groups, n_groups) for each in self.controls]
        )

    def with_overlap(self) -> "Adjustment":
        """Without the groups that overlap too little, the worst first."""
        if self.kept.sum() < 2 or (self.matches and not self.task.spec.numeric):
            return self
        places = np.flatnonzero(self.kept)
        control, worst = np.unravel_index(self.unlike.argmax(), self.unlike.shape)
        if self.unlike[control, worst] > MAX_UNLIKE:
            return self._without({places[worst]: self.lacks(int(control), int(worst))})
        n_columns = self.model.design.rank
        if n_columns > min(MAX_COLUMNS, len(self.rows) / MIN_ROWS_A_COLUMN):
            problem = f"the controls take {n_columns:,} terms, too many for {len(self.rows):,} rows"
            return self._without(dict.fromkeys(places, problem))
        n_apart = (self.model.inflation() > MAX_INFLATION).sum(axis=1)
        if n_apart.any():
            worst = np.lexsort((self.model.sizes, -n_apart))[0]
            return self._without({places[worst]: "the controls all but tell who is in {group}"})
        return self

    def lacks(self, control: int, group: int) -> str:
        share, name = self.unlike[control, group], self.controls[control].name
        name = quoted(name).replace("{", "{{").replace("}", "}}")
        return f"{{group}} has no rows like {share:.0%} of all the rows in {name}"

    def _without(self, problems: dict[Any, str]) -> "Adjustment":
        kept = self.kept.copy()
        kept[list(problems)] = False
        is_left_out = self.members[list(problems)][:, self.task.s.codes].any(axis=0)
        in_stratum = self.in_stratum & ~is_left_out
        problems = self.problems | problems
        return replace(self, in_stratum=in_stratum, kept=kept, problems=problems).with_overlap()

    def of(self, notion: Notion, model: Decisions) -> Adjusted:
        if model.name not in self._known:
            if self.task.spec.numeric:
                adjusted = self._of_numbers(notion, model.codes)
            elif self.matches:
                adjusted = self._by_matching(model.codes)
            else:
                adjusted = self._by_regression(model.codes[self.rows])
            self._known[model.name] = adjusted
        return self._known[model.name]

    @cached_property
    def _known(self) -> dict[str, Adjusted]:
        return {}

    def _by_matching(self, decisions: Codes) -> Adjusted:
        """Direct standardisation: a group's rate at each value counts by that value's share of all
        the stratum's rows."""
        task, n_groups = self.task, int(self.kept.sum())
        every_row = np.flatnonzero(self.in_stratum)
        every_code = joint_codes(self.controls, every_row, most=len(every_row))
        assert every_code is not None
        weights = np.ones(len(task)) if task.weights is None else task.weights
        mix = np.bincount(every_code, weights[every_row])
        codes = every_code[self._group_of[every_row] >= 0]
        _, cells = np.unique(codes * n_groups + self.groups, return_inverse=True)
        own = weights[self.rows]
        standardised = np.zeros(len(task))
        standardised[self.rows] = own * mix[codes] / np.bincount(cells, own)[cells]
        counts = replace(task, weights=standardised).counts(decisions, standardised > 0)
        rates = counts.merged(self.members[self.kept]).rates(self.stratum)

        hits = np.eye(len(task.target.labels))[decisions[self.rows]].T
        totals = np.bincount(codes, own).clip(1e-100)
        chances = np.array([(np.bincount(codes, own * each) / totals)[codes] for each in hits])
        return Adjusted(rates, None, _explains(chances, hits, own, MIN_UNEXPLAINED))

    def _by_regression(self, decisions: Codes) -> Adjusted:
        n_decisions = len(self.task.target.labels)
        modelled = range(1 if n_decisions == 2 else 0, n_decisions)
        hits = np.array([decisions == code for code in modelled], np.float64)
        by_decision, chances = zip(*map(self.model.standardised, hits), strict=True)
        values, sizes = (np.column_stack(columns) for columns in zip(*by_decision, strict=True))
        if n_decisions == 2:
            values, sizes = np.hstack([1 - values, values]), np.hstack([sizes, sizes])
        is_given_away = _explains(
            np.array(chances), hits, self.model.design.weights, MIN_UNEXPLAINED
        )
        return Adjusted(Rates(values, sizes), None, is_given_away)

    def _of_numbers(self, notion: Notion, predictions: Floats) -> Adjusted:
        """Each is first moved to the controls' mean. Or else the spread between grades would hide
        any gap within them."""
        values, weights = predictions[self.rows], self.model.design.weights
        is_positive = values.min() > 0
        scaled = np.log(values) if is_positive else values

        def by_controls(values: Floats) -> Floats:
            part = np.sum(self.model.linear(values).by_control, axis=0)
            return part - np.average(part, weights=weights)

        def is_settled(values: Floats) -> bool:
            fitted = by_controls(values) + np.average(values, weights=weights)
            return _explains(fitted, values, weights, MIN_UNEXPLAINED_OF_NUMBERS)

        is_given_away = is_settled(values) or (is_positive and is_settled(scaled))
        # One outlier would make the moves noise, which blurs any gap.
        moves = by_controls(scaled.clip(*np.quantile(scaled, [OUTLYING, 1 - OUTLYING])))
        moved = values * np.exp(-moves) if is_positive else values - moves
        on_all_rows = np.zeros(len(self.task))
        on_all_rows[self.rows] = moved
        levels = counts_under(notion, self.task, self._group_of >= 0, on_all_rows).levels
        assert levels is not None
        # A cut-off is printed in full, so it gets no more digits than tell the values apart.
        spread = np.ptp(np.quantile(moved, [OUTLYING, 1 - OUTLYING])) or np.ptp(moved)
        unit = 10 ** np.floor(np.log10(spread / 5000)) if spread else 1e-12
        levels = np.floor(levels / unit) * unit
        return Adjusted(self.model.shares_above(moved, levels[1:]), levels, is_given_away)


def _explains(predicted: Floats, values: Floats, weights: Floats, most: float) -> bool:
    """Whether under that share of the values' variance is left. Their last axis has the rows."""
    means = np.average(values, axis=-1, weights=weights, keepdims=True)
    return bool(
        np.sum((values - predicted) ** 2 @ weights) < most * np.sum((values - means) ** 2 @ weights)
    )


class Controls:
    """An audit's controls, and their adjustment for each set of groups and stratum."""

    def __init__(self, task: Task, rows: Mask, columns: Sequence[Control]) -> None:
        self.name = ", ".join(control.name for control in columns)
        self.columns = columns
        self._task = task
        self._rows = rows if task.weights is None else rows & (task.weights > 0)
        self._known: dict[bytes, Adjustment] = {}

    def among(self, stratum: Mask, members: Mask) -> Adjustment:
        key = stratum.tobytes() + members.tobytes()
        if key not in self._known:
            rows = self._rows & self._task.rows_in(stratum)
            kept = np.ones(len(members), dtype=bool)
            adjustment = Adjustment(self._task, self.columns, stratum, rows, members, kept, {})
            self._known[key] = adjustment.with_overlap()
        return self._known[key]
