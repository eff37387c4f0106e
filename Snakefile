# From data to trade-off curves: prepare → train → probe → summarise → tables and figures.

from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")


configfile: Path(workflow.basedir) / "config.yaml"


report: "workflow/captions/workflow.rst"


include: "workflow/functions/common.smk"
include: "workflow/functions/scheduling.smk"
include: "workflow/functions/records.smk"
include: "workflow/rules/prepare.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/summarise.smk"
include: "workflow/rules/tune.smk"
include: "workflow/rules/zoo.smk"
include: "workflow/rules/present.smk"
include: "workflow/rules/publish.smk"
include: "workflow/rules/check.smk"


compare_with_records()
if config["device"] == "cpu":
    patches.ask_for_no_gpu(workflow, cpu_rule="probe", also=["check_gpu_partition"])


rule all:
    default_target: True
    input:
        expand(rules.plot.output, task=config["tasks"]),
        expand(rules.page.output, task=config["tasks"]),
        expand(rules.summarise.output, task=config["tasks"]),
        expand(rules.leaderboard.output, task=ZOO_PLAN.tasks),
        rules.table1.output,
        rules.table2.output,
        rules.comparison.output,
        rules.figure3.output,
        rules.claims.output,
        [rules.figure1.output, rules.figure4.output] if MODELS else [],


onstart:
    jobs = [job for job in patches.planned_jobs(workflow) if job.will_run]
    prepare_to_run(jobs)
    for job in jobs:
        if job.rule_name in SUMMARIES:
            progress.set_aside(job.outputs)


onsuccess:
    progress.discard_replaced([RESULTS, *(RESULTS / task for task in config["tasks"])])
    asked = {
        (job.rule_name, job.wildcards.get("task")) for job in patches.planned_jobs(workflow)
    }
    for task in config["tasks"]:
        if ("leaderboard", task) in asked:
            count_failed_models(task)
        if {("plot", task), ("page", task)} <= asked:
            print(f"The tables, the figure and report.html are in {RESULTS / task}/")
    if ("publish", None) in asked:
        print(f"The published folder is {RESULTS / 'published'}/")
    if ("all", None) in asked:
        print(f"The paper's tables, figures and claims are in {RESULTS}/")
