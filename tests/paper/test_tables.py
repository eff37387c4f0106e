from tests.support.methods import table_1
from ufate.paper.comparison_table import comparison_table
from ufate.paper.methods_figure import draw_curves
from ufate.report.layout import Look, drawing


def test_tables_and_figures_name_the_groups_that_they_leave_out(with_a_small_group, tmp_path):
    studies = {"t": with_a_small_group}
    with drawing([], look := Look(title=False)) as figure:
        draw_curves(figure, studies, look)
    assert not figure.subfigs[0].get_suptitle()
    note = figure.subfigs[0].get_supxlabel().replace("\n", " ")
    captions = table_1(with_a_small_group)[1], comparison_table(studies, "sharp", {}).caption
    for text in (note, *captions):
        assert "demographic parity, with under 30 test rows: “few”." in text
