# The inputs and settings of the rules in rules/present.smk.

ZOO_TABLES = [f"{name}.csv" for name in "curves costs leaderboard failures zoo_curves".split()]


def folders_of(item):
    return [str(RESULTS / task) for task in PLAN.tasks_of(item)]


def files_of(item, *names):
    if not folders_of(item):
        return lambda wildcards: sys.exit(f"Error: {item} needs a task with images.")
    return [f"{folder}/{name}" for folder in folders_of(item) for name in names]


def figure_files(path, caption):
    return {
        "png": report(f"{path}.png", caption=f"../captions/{caption}.rst", category="Figures"),
        "pdf": f"{path}.pdf",
    }


def table_files(name):
    csv = report(RESULTS / f"{name}.csv", caption=f"../captions/{name}.rst", category="Tables")
    return {"csv": csv, "markdown": RESULTS / f"{name}.md", "latex": RESULTS / f"{name}.tex"}


def zoo_tables(wildcards):
    names = ["leaderboard.csv", "failures.csv"] if wildcards.task in ZOO_PLAN.tasks else []
    return [RESULTS / wildcards.task / name for name in names]
