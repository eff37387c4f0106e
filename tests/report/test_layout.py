import re
import warnings

import pytest
from matplotlib.font_manager import fontManager

from ufate.report import layout


def test_a_figure_draws_a_cjk_name_where_a_font_has_it(tmp_path):
    if not any(re.search(layout.CJK_FONTS, font.name) for font in fontManager.ttflist):
        pytest.skip("there is no CJK font")
    with (
        warnings.catch_warnings(action="error"),
        layout.drawing([tmp_path / "a.png"], layout.Look(dpi=50)) as own,
    ):
        own.suptitle("贷款.csv")
    assert (tmp_path / "a.png").stat().st_size
