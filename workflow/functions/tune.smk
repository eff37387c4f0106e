# The inputs and settings of the rules in rules/tune.smk.

TUNED = TASK / "tuning/{method}"
TUNED_METHODS = sorted({choice.method for choice in tuning_plan.choices(config).values()})


def candidates_predictions(wildcards):
    names = tuning_plan.candidates_of(TUNING, wildcards.method)
    runs = [run for run in TUNING.runs(wildcards.task) if run.method in names]
    references = [TUNING.reference(wildcards.task, run) for run in runs]
    if any(reference and reference["protocol"] != "held-out" for reference in references):
        sys.exit(
            f"Error: {wildcards.method} can be tuned only if {REFERENCE} is held out. Tune with "
            "protocol: held-out, and change it afterwards."
        )
    return [run_file(wildcards.task, run, "predictions.parquet") for run in runs]


def areas_of(methods):
    return expand(TUNED / "areas.parquet", task=config["tasks"], method=methods)


def deciding_areas(wildcards):
    """Those of the method, and of the reference if the method starts from its features."""
    methods = {wildcards.method}
    if PLAN.takes_features(wildcards.task, wildcards.method):
        methods.add(REFERENCE)
    return areas_of(sorted(methods.intersection(TUNED_METHODS)))


def search_settings(wildcards):
    return tuning_plan.search_settings(TUNING, wildcards.task, wildcards.method, wildcards.notion)


def search_modules(wildcards):
    modules = method_modules(wildcards)
    if PLAN.takes_features(wildcards.task, wildcards.method):
        reference_module, _ = METHODS[REFERENCE]
        modules.append(reference_module)
    return modules


def by_trials(amount):
    """A search trains its models one after another."""
    trials = tuning_plan.trials(config) * len(TUNING.config["seeds"])
    return lambda wildcards, input, attempt: by_inputs(amount)(wildcards, input, attempt * trials)


def tuning_results(wildcards):
    if not TUNED_METHODS:
        sys.exit("Error: tune needs a method that is trained here, among the entries of methods.")
    return areas_of(TUNED_METHODS) + [
        f"{TUNED}/lambdas-{notion}.parquet".format(task=task, method=method)
        for task in config["tasks"]
        for method in tuning_plan.searched(PLAN)
        for notion in PLAN.notions_of(method)
    ]
