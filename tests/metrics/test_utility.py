import pytest

from tests.support.pages import said
from tests.support.synthetic import known_study, known_task


@pytest.mark.parametrize(
    "options", [{"utility": "balanced"}, {"utility": [[1, 1, 1]], "max_selection": 0.05}]
)
def test_with_a_rare_class_a_fitting_utility_selects_people(options):
    study = known_study(*known_task(bias=-5.5, slope=1.5, rows=8000), **options)
    assert study.tables["groups"]["base_rate"].mean() < 0.03
    assert study.tables["groups"]["selection_rate"].mean() > 0.045
    assert "nobody" not in said(study)
    assert "points of accuracy" not in said(study)
    assert study.dst["dp"].cost_at(0).low > 0
    with pytest.raises(ValueError, match="Use utility_at"):
        study.dst["dp"].accuracy_at(0.2)
