"""A study's files. docs/results.md describes the format."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ufate.core import folder, storage
from ufate.core.notion import Pair, Score
from ufate.core.task import Task, names_of
from ufate.limits.data_space import FairRules
from ufate.limits.label_space import Oracles
from ufate.limits.options import Options
from ufate.limits.posterior.model import Posterior
from ufate.limits.rules import Ladder, Rule
from ufate.limits.sample import Prices
from ufate.limits.tradeoff import Cost, Costs, Tradeoff
from ufate.study import format1

if TYPE_CHECKING:
    from ufate.study import Study

FILES = TASK, POSTERIOR, STUDY = "task.parquet", "posterior.safetensors", "study.safetensors"
AS_THEY_ARE = ("max_unfairness", "findings", "notes")


def write(out: Path, study: "Study") -> None:
    def curve(tradeoff: Tradeoff) -> dict[str, Any]:
        own = {each.name: getattr(tradeoff, each.name) for each in fields(tradeoff)}
        del own["notion"], own["utility"], own["classifiers"]
        return own | {"costs": tradeoff.costs._asdict()}

    ladders = {name: own.classifiers for name, own in study.dst.items()}
    names = [TASK, *[POSTERIOR] * bool(study.posterior)]
    content = {
        "made_from": {name: storage.sha256(out / name) for name in names},
        "options": asdict(study.options),
        "curves": {
            part: {name: list(map(curve, own.values())) for name, own in curves.items()}
            for part, curves in {"test": study.on_test_rows, "all": study.on_all_rows}.items()
        },
        "rules": {
            name: [rule._asdict() | {"prices": rule.prices._asdict()} for rule in own.ladder.rules]
            for name, own in ladders.items()
            if isinstance(own, FairRules)
        },
        **{name: getattr(study, name) for name in AS_THEY_ARE},
    }
    storage.write_nested(out / STUDY, study.provenance | content)


def read(path: Path) -> dict[str, Any]:
    """A study's fields."""
    if not (path / TASK).exists() or not any((path / n).exists() for n in (STUDY, folder.RECORD)):
        raise ValueError(
            f"{path} holds no study. --against takes the --out of `ufate tradeoff`, or a task's "
            "folder from the workflow."
        )
    if not (path / STUDY).exists():
        return format1.read(path, Task.load(path / TASK))
    content = storage.read_nested(path / STUDY)
    made_from = content.pop("made_from")
    for name, digest in made_from.items():
        if not (path / name).exists() or storage.sha256(path / name) != digest:
            raise ValueError(
                f"{path / name} is missing, or not the one that this study was made from."
            )
    task, options = Task.load(path / TASK), Options(**content.pop("options"))
    posterior = Posterior.load(path / POSTERIOR) if POSTERIOR in made_from else None
    notions = {each.name: each for each in options.notions_of(task)}
    utility = options.utility_of(task)
    ladders = content.pop("rules")

    def curve(part: str, name: str, own: dict[str, Any]) -> Tradeoff:
        costs, notion = own["costs"], notions[name]
        costs |= {"half": Cost(*costs["half"]), "best": Score(*costs["best"])}
        own["costs"] = Costs(**costs | {"pair": costs["pair"] and Pair(*costs["pair"])})
        own |= {"best": Score(*own["best"]), "small_groups": list(names_of(own["small_groups"]))}
        if own["method"] == "lst":
            own["classifiers"] = Oracles(task, part, notion, utility)
        elif own["method"] == "dst" and posterior:
            rules = [Rule(**rule | {"prices": Prices(**rule["prices"])}) for rule in ladders[name]]
            own["classifiers"] = FairRules(
                Ladder(task, posterior.rows, notion, utility, rules), posterior
            )
        return Tradeoff(notion=notion, utility=utility, **own)

    made = {"task": task, "options": options, "posterior": posterior}
    for part, stored in content.pop("curves").items():
        made[f"on_{part}_rows"] = {
            name: {own["method"]: curve(part, name, own) for own in curves}
            for name, curves in stored.items()
        }
    return made | {name: content.pop(name) for name in AS_THEY_ARE} | {"provenance": content}
