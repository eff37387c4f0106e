from ufate.pipeline import config, in_process


def test_a_method_gets_settings_of_its_tables_size_and_none_of_the_census_tasks(
    loans_study, monkeypatch
):
    edited = config.defaults()
    edited["task_settings"]["census"] |= {"sensitive_kernel": "gaussian", "training": {"epochs": 0}}
    monkeypatch.setattr(in_process, "defaults", lambda: edited)
    edited["method_settings"]["arl"]["lambdas"] = [0.0]
    ((_, decisions),) = in_process.trained_runs(loans_study.result.task, ["arl"], ["dp"], 0, "cpu")
    best = loans_study.dst["dp"].unconstrained.accuracy
    assert loans_study.result.task.counts(decisions, "test").accuracy > best - 0.02
