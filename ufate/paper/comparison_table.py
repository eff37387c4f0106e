"""The methods' whole curves as a table to print, with their paired differences from one method."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from ufate.metrics.intervals import ALPHA
from ufate.metrics.units import ENDS, Row
from ufate.paper.comparison import paired
from ufate.paper.tables import (
    PaperTable,
    about_tasks,
    by_task,
    gap_meaning,
    in_order,
    labels_of,
    stacked,
)
from ufate.paper.typeset import Number
from ufate.report.style import method_name
from ufate.report.words import Words, words_of_result
from ufate.results.study import StudyResult

SHARES = (25, 50, 100)
DIFFERENCE = "mean_difference_from_reference"


def comparison_table(
    studies: Mapping[str, StudyResult], reference: str, names: Mapping[str, str]
) -> PaperTable:
    """Every curve is compared with that of the method `reference`, or of the `dst`."""
    data = stacked({name: _of_study(study, reference) for name, study in studies.items()})
    if data.empty:
        return PaperTable(data, labels_of(data, names), "No trained method has a curve to compare.")

    words = {name: words_of_result(study) for name, study in studies.items()}
    text = labels_of(data, names)
    text["Method"] += data["sees_labels"].map({True: ", given the labels", False: ""})
    text["Method"] += (", " + data["protocol"]).mask(data["protocol"] == "held-out", "")
    text["Seeds"] = [Number(str(seeds) if seeds else "-") for seeds in data["seeds"]]
    headings = {f"utility_at_{share}": f"At {share}% of the gap" for share in SHARES}
    headings["area_to_dst"] = f"Below {names.get('dst', 'the DST')}"
    if reference != "dst":
        headings[DIFFERENCE] = f"Above {method_name(reference, names)}"
    rows = data.to_dict("records")
    for column, heading in headings.items():
        cells = [_cell(row, column, words[row["task"]]) for row in rows]
        if set(cells) != {Number("-")}:
            text[heading] = pd.Series(cells)
    sentences = _caption(data, text, studies, headings.get(DIFFERENCE))
    return PaperTable(data, text, " ".join([*sentences, *about_tasks(studies)]))


def _of_study(study: StudyResult, reference: str) -> pd.DataFrame:
    table = in_order(study.tables["comparison"])
    pairs = study.tables["comparison_pairs"]
    # The smaller area to the DST is the higher curve.
    differences = [
        paired(pairs, notion, "area_to_dst", reference, method).bounded(ALPHA)
        for notion, method in zip(table["notion"], table["method"], strict=True)
    ]
    columns = [DIFFERENCE + end for end in ENDS]
    table = table.join(pd.DataFrame(differences, table.index, columns)).assign(reference=reference)
    about = study.tables["table1"].set_index(["notion", "method"])[["protocol", "sees_labels"]]
    return table.join(about, on=["notion", "method"])


def _cell(row: Row, column: str, words: Words) -> Number:
    value, low, high = (words.shown(row[column + end]) for end in ENDS)
    if math.isnan(value) or (column == "area_to_dst" and row["method"] == "dst"):
        return Number("-")
    ends = "no interval" if math.isnan(low + high) else f"{words.digits(low)}, {words.digits(high)}"
    excludes_zero = low * high > 0
    return Number(words.digits(value), f" ({ends})", bold=column == DIFFERENCE and excludes_zero)


def _utility_with_unit(words: Words) -> str:
    return f"{words.name} in per cent" if words.in_per_cent else words.name


def _caption(
    data: pd.DataFrame,
    text: pd.DataFrame,
    studies: Mapping[str, StudyResult],
    difference_heading: str | None,
) -> Iterator[str]:
    utility = by_task(studies, _utility_with_unit)
    yield f"Each method's curve on the test rows: its {utility} at shares of the unconstrained gap."
    yield f"The gap is {by_task(studies, gap_meaning)}."
    yield "Left of a method's fairest point, its curve is a straight line to a constant decision."
    yield (
        "A difference between curves is a mean over the gaps from the least that the rows resolve "
        "to the unconstrained one."
    )
    yield "Brackets hold 95% intervals over the test rows and the seeds, paired for a difference."
    if (data["seeds"] == 1).any():
        yield "With one seed, an interval leaves out how much training varies."
    if difference_heading in text and any(cell.bold for cell in text[difference_heading]):
        yield "In the last column, bold marks an interval that excludes 0."
        yield "The intervals are not corrected for the number of comparisons."
    if data[[f"utility_at_{share}" for share in SHARES]].isna().any(axis=None):
        yield "A share of the gap that is within noise is left out."
