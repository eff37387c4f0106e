from tests.support.configs import config_with
from tests.support.projects import ROOT
from ufate.pipeline.paper_plan import PaperPlan
from ufate.pipeline.plan import Plan


def test_a_run_says_if_it_caps_the_rows_of_the_probes():
    study = (ROOT / "config/fairface.yaml").read_text("utf-8")
    zoos = ("zoo: {probe_rows: 1500}", "zoo: {probe_rows: 1500, models: [resnet18.a1_in1k]}")
    idle, capped = (PaperPlan(Plan(config_with(study + zoo))) for zoo in zoos)
    assert "probes" not in idle.reductions("fairface")
    assert "on at most 1,500 rows" in capped.reductions("fairface")


def test_the_claims_say_how_a_task_differs_from_the_papers():
    def departures(name):
        plan = PaperPlan(Plan(config_with((ROOT / f"config/{name}.yaml").read_bytes())))
        return [own["departures"] for own in plan.claims().values()]

    assert departures("paper") == ["", "", ""]
    assert departures("fairface") == ["a padding of 0.25"]
    assert departures("census-paper") == ["the state MA in place of WA"]
