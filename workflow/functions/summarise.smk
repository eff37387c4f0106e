# The inputs and settings of the rules in rules/summarise.smk.


def all_predictions(wildcards):
    return [
        run_file(wildcards.task, run, "predictions.parquet") for run in PLAN.runs(wildcards.task)
    ]


def summarise_settings(wildcards):
    settings = {
        "scoring": PLAN.scoring(wildcards.task),
        "reduced": PLAN.reductions(wildcards.task),
    }
    return fingerprint(settings, "ufate.pipeline.summarise:summarise")
