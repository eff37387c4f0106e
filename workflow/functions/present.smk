# The inputs and settings of the rules in rules/present.smk.

WITH_ZOO = ["study.safetensors", "zoo.safetensors"]


def files_of(item, *names):
    if not PAPER_PLAN.tasks_of(item):
        return lambda wildcards: sys.exit(f"Error: {item} needs a task with images.")
    return [RESULTS / task / name for task in PAPER_PLAN.tasks_of(item) for name in names]


def figure_files(path, caption):
    return {
        "png": report(f"{path}.png", caption=f"../captions/{caption}.rst", category="Figures"),
        "pdf": f"{path}.pdf",
    }


def table_files(name):
    csv = report(RESULTS / f"{name}.csv", caption=f"../captions/{name}.rst", category="Tables")
    return {"csv": csv, "markdown": RESULTS / f"{name}.md", "latex": RESULTS / f"{name}.tex"}


def study_and_zoo(task):
    names = WITH_ZOO if task in ZOO_PLAN.tasks else ["study.safetensors"]
    return [RESULTS / task / name for name in names]


def count_failed_models(task):
    failed = len(storage.read_nested(RESULTS / task / "zoo.safetensors")["tables"]["failures"])
    if failed:
        place = RESULTS / task / "failures.csv"
        print(f"{failed} of {len(MODELS)} pretrained models failed on {task}. {place} says why.")
