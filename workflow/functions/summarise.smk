# The inputs and settings of the rules in rules/summarise.smk.


def predictions_of(plan, task):
    given = [
        RESULTS / task / f"runs/{method}/given.parquet" for method in plan.methods("predictions")
    ]
    return [run_file(task, run, "predictions.parquet") for run in plan.runs(task)] + given


def candidates_predictions(wildcards):
    if not TUNING.config["methods"]:
        sys.exit("Error: tune needs a grid under tuning.grids, for one of the entries of methods.")
    for run in TUNING.runs(wildcards.task):
        if TUNING.training(wildcards.task, run)["protocol"] != "held-out":
            sys.exit(
                f"Error: {PLAN.base(run.method)} can be tuned only if {REFERENCE} is held out."
            )
    return predictions_of(TUNING, wildcards.task)
