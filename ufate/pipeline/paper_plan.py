"""The settings of the paper's tables and figures, and how a run differs from the paper's."""

from dataclasses import dataclass

from ufate.pipeline.plan import Config, Plan, RunName

PAPER_SIZES = {"seeds": 5, "epochs": 10, "rff_dim": 1000, "celeba": 112, "fairface": 224}
# The target and the sensitive columns of the paper's three tasks.
PAPER_TASKS = {
    "celeba": ["high_cheekbones", "male", "young"],
    "fairface": ["gender", "race"],
    "folktables": ["employed", "agep"],
}


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}s" if number > 1 else f"{number} {noun}"


@dataclass(frozen=True, eq=False)
class PaperPlan:
    plan: Plan

    def setup(self, task: str) -> str:
        """What its limits and models were given, where that is less than all of its data."""
        settings = self.plan.task(task)
        zoo = self.plan.config["zoo"]
        phrases = []
        if "max_rows" in settings or "first_rows" in settings:
            phrases.append("a sample of the rows")
        if settings["backbone"]:
            phrases.append(f"the backbone {settings['backbone']} frozen")
        if self.plan.has_images(task) and (zoo["models"] or zoo["local"]) and zoo["probe_rows"]:
            phrases.append(f"probes of pretrained models on at most {zoo['probe_rows']:,} rows")
        return ", ".join(phrases)

    def reductions(self, task: str) -> str | None:
        """How a run of one of the paper's tasks is smaller than the paper's."""
        if not self.paper_task(task):
            return None
        settings = self.plan.task(task)
        setup = self.setup(task)
        phrases = [setup] if setup else []
        if self.plan.fine_tunes(task) and settings["image_size"] < PAPER_SIZES[settings["dataset"]]:
            phrases.append(f"{settings['image_size']} px")
        networks = self.plan.methods("network")
        if networks:
            n_seeds = len(self.plan.config["seeds"])
            if n_seeds < PAPER_SIZES["seeds"]:
                phrases.append(_counted(n_seeds, "seed"))
            epochs = max(self._any_run(task, method)["training"]["epochs"] for method in networks)
            if epochs < PAPER_SIZES["epochs"]:
                phrases.append(_counted(epochs, "epoch"))
        rff_dim = self._rff_dim()
        if rff_dim is not None and rff_dim < PAPER_SIZES["rff_dim"]:
            phrases.append(f"D = {rff_dim}")
        return ", ".join(phrases)

    def paper_task(self, task: str) -> str | None:
        """The paper's task that it is, or for which it stands in."""
        settings = self.plan.task(task)
        dataset = "folktables" if settings["dataset"] == "census" else settings["dataset"]
        sensitive = sorted(entry["column"].lower() for entry in settings["sensitive"])
        columns = [settings["target"].lower(), *sensitive]
        return dataset if columns == PAPER_TASKS.get(dataset) else None

    def departures(self, task: str) -> str:
        """How one of the paper's tasks differs from the paper's, besides in size."""
        settings = self.plan.task(task)
        phrases = []
        state = "MA" if settings["dataset"] == "census" else settings.get("state", "WA").upper()
        if state != "WA":
            phrases.append(f"the state {state} in place of WA")
        padding = settings.get("padding", 1.25)
        if padding != 1.25:
            phrases.append(f"a padding of {padding}")
        if any("bins" in entry for entry in settings["sensitive"]):
            phrases.append("groups in bands")
        gap = self.plan.scoring(task)["gap"]
        if gap != "std":
            phrases.append(f"the {gap} gap")
        return ", ".join(phrases)

    def claims(self) -> Config:
        """The tasks that can test the paper's claims, which are about accuracy with no budget."""
        tasks = {}
        for task in self.plan.config["tasks"]:
            scoring = self.plan.scoring(task)
            paper_task = self.paper_task(task)
            if paper_task and scoring["utility"] == "accuracy" and not scoring["max_selection"]:
                tasks[task] = {"of": paper_task, "departures": self.departures(task)}
        return tasks

    def table1(self) -> Config:
        """By task, whether the paper's printed figures are of it."""
        return {task: self.paper_task(task) == "fairface" for task in self.tasks_of("table1")}

    def table2(self) -> Config:
        return {
            task: {
                "dataset": self.plan.task(task)["dataset"],
                "protocol": self._any_run(task, "ufate-dst")["protocol"],
                "rff_dim": self._rff_dim(),
                "reduced": self.reductions(task),
            }
            for task in self.tasks_of("table2")
        }

    def tasks_of(self, item: str) -> list[str]:
        """Those that one of the paper's items shows: all that it can, unless some are named."""
        possible = list(self.plan.config["tasks"])
        if item in ("figure1", "figure4"):  # of the zoo
            possible = [task for task in possible if self.plan.has_images(task)]
        asked = self.plan.config["items"][item] or []
        named = [task for task in asked if task in possible]
        return named if named else possible

    def compared_with(self) -> str:
        """The method with which the table `comparison` compares the others."""
        reference = self.plan.config["comparison"]["reference"]
        if reference:
            return reference
        methods = self.plan.config["methods"]
        if "ufate-dst" in methods:
            return "ufate-dst"
        return methods[0] if methods else "dst"

    def _any_run(self, task: str, method: str) -> Config:
        """For the settings that all of a method's runs share."""
        return self.plan.training(task, RunName(method, notion="dp", lam=0.0, seed=0))

    def _rff_dim(self) -> int | None:
        """U-FaTE's, if it is trained."""
        for method in ("ufate-dst", "ufate-lst"):
            if method in self.plan.config["methods"]:
                return self.plan.config["method_settings"][method]["rff_dim"]
        return None
