from ufate.pipeline.config import defaults
from ufate.pipeline.plan import Plan


def test_a_tasks_lambdas_replace_the_methods_for_their_notion_alone():
    config = defaults()
    config["task_settings"]["census"]["lambdas"] = {"ufate-lst": {"eo": [0.25]}}
    runs = [run for run in Plan(config).runs("census") if run.method == "ufate-lst"]
    assert {(run.notion, run.lam) for run in runs if run.notion != "eoo"} == {
        *[("dp", 0), ("dp", 0.9)],
        ("eo", 0.25),
    }
