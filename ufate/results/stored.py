"""The files of a study and of an audit. docs/results.md describes their format."""

from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from ufate import storage
from ufate.frontier.curve import Cost, Costs, Curve
from ufate.frontier.dst import FairRules
from ufate.frontier.options import Options
from ufate.frontier.ordered_lst import oracles_of
from ufate.frontier.path import SolutionPath
from ufate.frontier.rule import Multipliers, Rule
from ufate.inputs.task import Task, names_of
from ufate.metrics.groups import Groups
from ufate.metrics.notion import Notion
from ufate.metrics.pairs import Pair
from ufate.metrics.scores import restored_score
from ufate.metrics.utility import Utility, restored_utility
from ufate.posterior.model import Posterior
from ufate.results import folder, format1
from ufate.results.audit import AuditResult, Result
from ufate.results.study import Curves, Sampling, StudyResult

TASK, POSTERIOR, STUDY = "task.parquet", "posterior.safetensors", "study.safetensors"
AUDIT, PAGE = "audit.safetensors", "report.html"
FIGURES = ["tradeoff.png", "tradeoff.pdf"]
AUDIT_TABLES = ["audit", "curves", "costs", "cost_table", "groups", "changes"]
STUDY_TABLES = ["curves", "costs", "groups", "scenarios", "proxies", "points", "distances"]
STUDY_TABLES += ["table1", "comparison", "comparison_pairs", "cost_table", "rows"]
AUDIT_FILES = [AUDIT, PAGE, *(f"{name}.csv" for name in AUDIT_TABLES)]
STUDY_FILES = [TASK, POSTERIOR, STUDY, PAGE, *FIGURES, *(f"{name}.csv" for name in STUDY_TABLES)]


def write_study(out: Path, study: StudyResult) -> None:
    """What follows from the task and the posterior, which are in this folder already."""
    rules = {name: curves["dst"].classifiers for name, curves in study.on_test_rows.items()}
    sources = [TASK, *[POSTERIOR] * bool(study.posterior)]
    content = {
        "made_from": {name: storage.sha256(out / name) for name in sources},
        "options": asdict(study.options),
        "curves": {"test": _plain(study.on_test_rows), "all": _plain(study.on_all_rows)},
        "rules": {
            name: [r._asdict() | {"multipliers": r.multipliers._asdict()} for r in each.path.rules]
            for name, each in rules.items()
            if isinstance(each, FairRules)
        },
        "utility": asdict(study.utility),  # with the levels of a numeric prediction
        "max_unfairness": study.max_unfairness,
        "tables": study.stored_tables,
        "notes": study.notes,
    }
    storage.write_nested(out / STUDY, study.provenance | content)
    for name, table in study.tables.items():
        storage.write_csv(out / f"{name}.csv", table)


def read_study(path: Path) -> StudyResult:
    folder.recover(path)
    if (path / AUDIT).exists():
        raise ValueError(f"{path} holds an audit, and no study. ufate.Audit.load opens it.")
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
    task, stored_options = Task.load(path / TASK), content.pop("options")
    if stored_options["gap"] == "ratio" and stored_options["reference"] is not None:
        # In format 2 only a lower rate of the positive decision than the reference's counted.
        positive = None if task.positive is None else task.y.names[task.positive]
        stored_options.setdefault("favorable", positive)
    options = Options(**stored_options)
    posterior = Posterior.load(path / POSTERIOR) if POSTERIOR in made_from else None
    notions = {each.name: each for each in options.notions_of(task)}
    stored_rules, own = content.pop("rules"), content.pop("utility", None)  # format 2 has none
    utility = restored_utility(own) if own else options.utility_of(task)

    def curve(part: str, name: str, stored: dict[str, Any]) -> Curve:
        notion = replace(notions[name], **stored.get("counted", {}))
        if stored["method"] == "lst":
            stored["classifiers"] = oracles_of(task, part, notion, utility)
        elif stored["method"] == "dst" and posterior:
            rules = [
                Rule(**rule | {"multipliers": Multipliers(**rule["multipliers"])})
                for rule in stored_rules[name]
            ]
            solved = SolutionPath(task, posterior.rows, notions[name], utility, rules)
            stored["classifiers"] = FairRules(solved, posterior)
        return _curve(stored, notion, utility)

    curves = {
        part: {
            name: {each["method"]: curve(part, name, each) for each in stored}
            for name, stored in by_notion.items()
        }
        for part, by_notion in content.pop("curves").items()
    }
    gaps, tables, notes = (content.pop(key) for key in ("max_unfairness", "tables", "notes"))
    return StudyResult(
        task, options, curves["test"], curves["all"], gaps, tables, content, posterior, notes
    )


def write_audit(out: Path, audit: AuditResult) -> None:
    """With its notions and its utility, since it has no task to find them from."""
    content = {
        "task": audit.header,
        "sampling": audit.sampling,
        "options": asdict(audit.options),
        "notions": {name: asdict(notion) for name, notion in audit.notions.items()},
        "utility": asdict(audit.utility),
        "curves": _plain(audit.curves),
        "tables": audit.tables,
        "notes": audit.notes,
    }
    storage.write_nested(out / AUDIT, audit.provenance | content)
    for name in filter(audit.tables.__contains__, AUDIT_TABLES):
        storage.write_csv(out / f"{name}.csv", audit.tables[name])


def read_audit(path: Path) -> AuditResult:
    folder.recover(path)
    if not (path / AUDIT).exists():
        raise ValueError(
            f"{path} has no {AUDIT}. Before version 0.3 an audit was stored only as its CSV files "
            "and its report: read those, or run it again. A study opens with ufate.Study.load."
        )
    content = storage.read_nested(path / AUDIT)
    utility, notions = restored_utility(content.pop("utility")), {}
    for name, stored in content.pop("notions").items():
        lists = {key: names_of(own) for key, own in stored["groups"].items() if key != "separately"}
        own = {"groups": Groups(**stored["groups"] | lists), "classes": tuple(stored["classes"])}
        notions[name] = Notion(**stored | own)
    curves = {
        name: {each["method"]: _curve(each, notions[name], utility) for each in stored}
        for name, stored in content.pop("curves").items()
    }
    sampling, options = Sampling(*content.pop("sampling")), Options(**content.pop("options"))
    header, tables, notes = (content.pop(key) for key in ("task", "tables", "notes"))
    return AuditResult(header, sampling, options, notions, utility, curves, tables, content, notes)


def write_record(out: Path, result: Result, *, lists_files: bool) -> None:
    """The files that it lists are ours, and a later save into this folder may replace them."""
    files = {"files": sorted(path.name for path in out.iterdir())} if lists_files else {}
    record = storage.without_folders(result.provenance | {"task": result.header})
    storage.write_header(out / folder.RECORD, record | files)


def _plain(curves: Curves) -> dict[str, list[dict[str, Any]]]:
    def plain(curve: Curve) -> dict[str, Any]:
        stored = {each.name: getattr(curve, each.name) for each in fields(curve)}
        del stored["notion"], stored["utility"], stored["classifiers"]
        counted = {"kept": curve.notion.kept, "relaxed": curve.notion.relaxed}
        return stored | {"costs": curve.costs._asdict(), "counted": counted}

    return {name: list(map(plain, by_method.values())) for name, by_method in curves.items()}


def _curve(stored: dict[str, Any], notion: Notion, utility: Utility) -> Curve:
    costs = stored["costs"]
    costs |= {"half": Cost(*costs["half"]), "best": restored_score(costs["best"])}
    pairs = costs["pairs"] if "pairs" in costs else filter(None, [costs.pop("pair")])  # format 2
    stored["costs"] = Costs(**costs | {"pairs": [Pair(*each) for each in pairs]})
    notion = replace(notion, **stored.pop("counted", {}))
    stored |= {
        "best": restored_score(stored["best"]),
        "small_groups": [*names_of(stored["small_groups"])],
    }
    return Curve(notion=notion, utility=utility, **stored)
