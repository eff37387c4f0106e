"""A study's files. docs/results.md describes the format."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ufate.core import folder, storage
from ufate.core.notion import Score
from ufate.core.task import Task, names_of
from ufate.limits.data_space import Rule, Rules
from ufate.limits.label_space import Oracles
from ufate.limits.posterior.model import Posterior
from ufate.limits.tradeoff import Tradeoff
from ufate.study import format1
from ufate.study.options import Options

if TYPE_CHECKING:
    from ufate.study import Study

FILES = TASK, POSTERIOR, STUDY = "task.parquet", "posterior.safetensors", "study.safetensors"


def write(out: Path, study: "Study") -> None:
    def curve(tradeoff: Tradeoff) -> dict[str, Any]:
        own = {each.name: getattr(tradeoff, each.name) for each in fields(tradeoff)}
        rules = own.pop("classifiers")
        candidates = rules.candidates if isinstance(rules, Rules) else []
        return own | {"notion": tradeoff.notion.name, "rules": [r._asdict() for r in candidates]}

    content = {
        "made_from": {
            n: storage.sha256(out / n) for n in [TASK, *[POSTERIOR] * bool(study.posterior)]
        },
        "options": asdict(study.options),
        "curves": [curve(each) for own in study.curves.values() for each in own.values()],
        "max_unfairness": study.max_unfairness,
        "models": study.models,
        "notes": study.notes,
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
    notions = {notion.name: notion for notion in options.notions_of(task)}
    curves: dict[str, dict[str, Tradeoff]] = {name: {} for name in notions}
    for own in content.pop("curves"):
        notion, rules = notions[own["notion"]], [Rule(**rule) for rule in own.pop("rules")]
        own |= {"notion": notion, "unconstrained": Score(*own["unconstrained"])}
        own["small_groups"] = list(names_of(own["small_groups"]))
        if posterior and rules:
            own["classifiers"] = Rules(task, posterior, notion, rules)
        elif own["method"] == "lst":
            own["classifiers"] = Oracles(task.counts(task.y.codes, "test"), notion)
        curves[notion.name][own["method"]] = Tradeoff(**own)
    rest = {name: content.pop(name) for name in ("max_unfairness", "models", "notes")}
    made = {"task": task, "options": options, "curves": curves, "posterior": posterior}
    return made | rest | {"provenance": content}
