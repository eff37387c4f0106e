# From data to trade-off curves: prepare → train → probe → summarise → plot.

from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")


configfile: Path(workflow.basedir) / "config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/prepare.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/summarise.smk"


rule all:
    default_target: True
    input:
        expand(rules.summarise.output, task=config["tasks"]),
        expand(rules.plot.output, task=config["tasks"]),


onsuccess:
    for task in config["tasks"]:
        print(f"The tables and the figure are in {RESULTS / task}/")
