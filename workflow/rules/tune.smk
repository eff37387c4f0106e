# Each method's candidates → the best of them → its values of λ → an overlay of both.


include: "../functions/tune.smk"


rule validate:
    input:
        task=rules.prepare.output.task,
        posterior=rules.posterior.output.posterior,
        predictions=candidates_predictions,
    output:
        areas=TUNED / "areas.parquet",
    log:
        TUNED / "validate.log",
    benchmark:
        TUNED / "validate.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1500, posterior=30),
        runtime=growing(15, posterior=1),
    params:
        scoring=param(lambda wildcards: TUNING.scoring(wildcards.task)),
        code=code_of("tune"),
    shell:
        "python3 -m ufate.pipeline tune:validate --task {input.task:q}"
        " --posterior {input.posterior:q} --out {output.areas:q} {input.predictions:q}"
        " --scoring {params.scoring:q} --code {params.code} 2> {log:q}"


rule search:
    input:
        task=rules.prepare.output.task,
        source=features_or_pixels,
        backbone=backbone_of,
        areas=deciding_areas,
    output:
        trials=TUNED / "lambdas-{notion}.parquet",
    log:
        TUNED / "search-{notion}.log",
    benchmark:
        TUNED / "search-{notion}.tsv"
    conda:
        environment_of
    resources:
        gpu=1,
        mem_mb=by_inputs(TRAIN_MEMORY),
        runtime=by_trials(TRAIN_MINUTES),
        device=config["device"],
        weights=str(BACKBONE),
    params:
        plan=param(search_settings),
        scoring=param(lambda wildcards: PLAN.scoring(wildcards.task)),
        code=code_of("search", search_modules),
    shell:
        "HF_HUB_CACHE={resources.weights:q} TORCH_HOME={resources.weights:q} HF_HUB_OFFLINE=1"
        " python3 -m ufate.pipeline search:search --task {input.task:q} --out {output.trials:q}"
        " {input.areas:q} --source={input.source:q} --method {wildcards.method:q}"
        " --notion {wildcards.notion} --plan {params.plan:q} --scoring {params.scoring:q}"
        " --code {params.code} --device {resources.device:q} 2> {log:q}"


rule tune:
    input:
        files=tuning_results,
    output:
        table=RESULTS / "tuning.csv",
        trials=RESULTS / "tuning_lambdas.csv",
        overlay=RESULTS / "tuned.yaml",
    log:
        RESULTS / "logs/tune.log",
    benchmark:
        RESULTS / "logs/tune.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        candidates=param(tuning_plan.choices(config)),
        budget=param(tuning_plan.budget(TUNING)),
        code=code_of("tune"),
    shell:
        "python3 -m ufate.pipeline tune:choose --table {output.table:q} --trials {output.trials:q}"
        " --overlay {output.overlay:q} {input.files:q} --candidates {params.candidates:q}"
        " --budget {params.budget:q} 2>&1 | tee {log:q}"
