import numpy as np
import pytest

from ufate.metrics.units import ENDS
from ufate.paper import typeset
from ufate.paper.comparison_table import comparison_table


def test_the_comparison_has_each_curves_paired_difference_from_the_reference(methods_study):
    table = comparison_table({"t": methods_study}, "blunt_&", {"blunt_&": "Theirs"})
    row, curves = table.data.set_index("method").loc["sharp"], methods_study.curves["dp"]
    levels = np.linspace(curves["dst"].resolved_from, methods_study.max_unfairness["dp"], 4001)
    apart = np.mean(curves["sharp"].height_at(levels) - curves["blunt_&"].height_at(levels))
    value, low, high = (row[f"mean_difference_from_reference{end}"] for end in ENDS)
    assert low < value == pytest.approx(apart, abs=5e-5)
    text = typeset.markdown(table.shown, table.caption)
    assert "| Above Theirs |" in text
    cell = f"| {100 * value:.1f} ({100 * low:.1f}, {100 * high:.1f}) |"
    assert cell.replace("-", "−") in text
    bold = [each.bold for each in table.shown["Above Theirs"]]
    assert bold == list(table.data["mean_difference_from_reference_low"] > 0)
    assert any(bold)
