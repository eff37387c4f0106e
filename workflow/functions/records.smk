# Snakemake notices changed settings by its notes in .snakemake/, which a copy of a project may
# lack. A job's benchmark file records the same beside its results, so that is compared too.

from ufate.pipeline.job_record import is_recorded

# Every job has this file as an input. Its time counts only for a job that is out of date. Where
# Snakemake has its notes, it sees that the empty file's checksum is the same, and decides by those.
NOW = Path(".snakemake/now")
NOW.parent.mkdir(exist_ok=True)
NOW.open("a").close()


def now_if_outdated(recipe):
    if recipe is None:  # it has no output, so it runs anyway
        return ancient(NOW)
    if is_recorded(recipe.benchmark, recipe.params, [*recipe.inputs, NOW], RESULTS):
        return ancient(NOW)
    NOW.touch()
    return NOW


def compare_with_records():
    never_remade = ["download", "backbone", "share"]
    patches.add_input_by_recipe(workflow, "now", now_if_outdated, skipped=never_remade)
