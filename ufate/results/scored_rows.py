"""Which rows an audit uses: all of a study's, unless a model may have been fitted to some."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ufate.frontier.limits import Limits
from ufate.inputs.predictions import Decisions, decisions_of
from ufate.inputs.split import units
from ufate.inputs.task import Task
from ufate.metrics.intervals import ROUNDING
from ufate.metrics.labels import quoted

Places = dict[tuple[str, str], dict[str, Any]]  # by notion and model, as the columns of a table

# How any note on the rows ends that a reader needs only if a model lies beyond the DST.
SEEN_ROWS = "looks better than it is, and may seem to lie beyond the DST."
BEYOND = ("extra-data", "impossible")


class Scored(NamedTuple):
    limits: Limits  # on the rows that every figure of the audit comes from
    models: list[Decisions]
    places: Places
    notes: list[str]


def scored(
    limits: Limits, predictions: Mapping[str, Any], thresholds: Sequence[float | str], sweep: bool
) -> Scored:
    """`limits` are of the task's test rows, if it has any."""
    task = limits.task

    def decided(part: str) -> list[Decisions]:
        return decisions_of(predictions, task, part, thresholds, sweep)

    def on_test_rows(reason: str) -> Scored:
        models, own = decided("test"), limits.with_own_costs()
        note = f"Every figure here is from the study's {task.rows('test').sum():,} test rows alone"
        seen = f"A model that was trained on test rows {SEEN_ROWS}"
        return Scored(own, models, _places(own, models), [f"{note}, because {reason}.", seen])

    if task.rows("test").all():
        models = decided("all")
        return Scored(limits, models, _places(limits, models), [])
    if task.spec.split_column:
        return on_test_rows("you gave that split")
    if not limits.on_all_rows:
        return on_test_rows("it was stored without its classifiers")
    try:
        models = decided("all")
    except ValueError:
        if limits.part == "all":
            raise
        return on_test_rows("some other rows lack a valid prediction")

    notes = [f"Models are scored on all rows. One that was trained on any of them {SEEN_ROWS}"]
    if limits.part == "all":
        return Scored(limits, models, _places(limits, models), notes)
    for model in models:
        if _differs(task, model.codes):
            return on_test_rows(
                f"the model {quoted(model.column)} does otherwise on the rest, as if it was fitted "
                "to those"
            )
    wider = limits.widened()
    places, on_test = _places(wider, models), _places(limits, models)
    for (notion, name), place in places.items():
        # A slight overfit passes the check above, and is enough to lift a model over the curve.
        unseen = on_test[notion, name]
        if _is_clearly_beyond(place) and not _is_clearly_beyond(unseen):
            return on_test_rows(
                f"they do not confirm that {quoted(name)} lies above the DST, as it does on all "
                "rows. It may have been fitted to the rest"
            )
        if place["region"] in BEYOND and unseen["region"] not in BEYOND:
            place["region"] = "possible"  # it is within the uncertainty either way
        place |= _only_on_test_rows(unseen, place)
    return Scored(wider, models, places, notes)


def _places(limits: Limits, models: list[Decisions]) -> Places:
    places: Places = {}
    for notion, reference in limits.references.items():
        for model in models:
            place = reference.place(reference.sample.one_hot(model.codes))
            if "dst" in reference.curves and limits.part == "test":
                place |= {f"test_{n}": place[n] for n in place if n.startswith("unfairness")}
            places[notion, model.name] = place
    return places


def _only_on_test_rows(on_test: dict[str, Any], on_all: dict[str, Any]) -> dict[str, Any]:
    """For comparing with trained methods, which are scored there. No page shows these."""
    return {name: value for name, value in on_test.items() if name not in on_all}


def _is_clearly_beyond(place: dict[str, Any]) -> bool:
    if place["region"] == "impossible":
        return True
    return bool(place["region"] == "extra-data" and not place["region_uncertain"])


def _differs(task: Task, decisions: np.ndarray) -> bool:
    """Whether its errors or its decisions on the test rows are not those on the rest."""
    test, n_units = task.rows("test"), len(units(len(task), task.clusters)[0])
    if task.spec.numeric:
        measures = [abs(decisions - task.outcomes.values), decisions]
    else:
        measures = [decisions == task.y.codes, decisions == decisions[0]]
    for values in measures:
        noise = np.sqrt(values.var() / test.var() / n_units) + ROUNDING * abs(values.mean())
        if abs(values[test].mean() - values[~test].mean()) > 3 * noise:
            return True
    return False
