"""The files of a study and of an audit. docs/results.md describes their format."""

from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from ufate import formats, storage
from ufate.frontier.curve import Classifiers, Cost, Costs, Curve
from ufate.frontier.dst import FairRules
from ufate.frontier.limits import Curves
from ufate.frontier.options import Options
from ufate.frontier.ordered_lst import oracles_of
from ufate.frontier.path import SolutionPath
from ufate.frontier.rule import Multipliers, Rule
from ufate.inputs.task import Origin, Task, names_of
from ufate.metrics.groups import Groups
from ufate.metrics.labels import group_name
from ufate.metrics.notion import Notion
from ufate.metrics.pairs import Pair
from ufate.metrics.scope import Scope
from ufate.metrics.scores import restored_score
from ufate.metrics.utility import SquaredError, Utility, restored_utility
from ufate.posterior.model import Posterior
from ufate.posterior.quantity import outcome_values
from ufate.results import folder, format1
from ufate.results.about import Sampling, Setup, Subject
from ufate.results.audit import AuditResult, Result
from ufate.results.study import StudyResult

TASK, POSTERIOR, STUDY = "task.parquet", "posterior.safetensors", "study.safetensors"
FEATURES = "features.safetensors"  # what a frozen backbone made of the images
AUDIT, PAGE, ANSWER = "audit.safetensors", "report.html", "answer.json"
FIGURES = ["tradeoff.png", "tradeoff.pdf"]
AUDIT_TABLES = ["audit", "curves", "costs", "cost_table", "groups", "group_gaps", "changes"]
AUDIT_TABLES += ["decomposition", "alternatives", "scorecards"]
STUDY_TABLES = ["curves", "costs", "groups", "scenarios", "proxies", "points", "distances"]
STUDY_TABLES += ["table1", "comparison", "comparison_pairs", "cost_table", "rows"]
AUDIT_FILES = [AUDIT, PAGE, ANSWER, *(f"{name}.csv" for name in AUDIT_TABLES)]
STUDY_FILES = [TASK, POSTERIOR, FEATURES, STUDY, PAGE, ANSWER, *FIGURES]
STUDY_FILES += [f"{name}.csv" for name in STUDY_TABLES]


def write_study(out: Path, study: StudyResult) -> None:
    """What follows from the task and the posterior, which are in this folder already."""
    rules = {}
    for name, curves in study.on_test_rows.items():
        if isinstance(classifiers := curves["dst"].classifiers, FairRules):
            rules[name] = [
                rule._asdict() | {"multipliers": rule.multipliers._asdict()}
                for rule in classifiers.path.rules
            ]
    sources = [TASK, POSTERIOR] if study.posterior else [TASK]
    content = {
        "made_from": {name: storage.sha256(out / name) for name in sources},
        "options": asdict(study.options),
        "curves": {"test": _plain(study.on_test_rows), "all": _plain(study.on_all_rows)},
        "rules": rules,
        "levels": study.utility.levels if isinstance(study.utility, SquaredError) else None,
        "max_unfairness": study.max_unfairness,
        "tables": study.stored_tables,
        "notes": study.notes,
        "setup": study.setup,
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
            f"{path} holds no study. A study is the --out of `ufate tradeoff`, or a task's "
            "folder from the workflow."
        )
    task = Task.load(path / TASK)
    if not (path / STUDY).exists():
        return format1.read(path, task)
    target = task.target
    positive = None if target.positive is None else target.labels[target.positive]
    content = formats.read_study(path / STUDY, positive, group_name(task.sensitive_columns))
    made_from = content.pop("made_from")
    for name, digest in made_from.items():
        if not (path / name).exists() or storage.sha256(path / name) != digest:
            raise ValueError(
                f"{path / name} is missing, or not the one that this study was made from."
            )
    posterior = _posterior(path) if POSTERIOR in made_from else None
    options, stored_rules = Options(**content.pop("options")), content.pop("rules")
    notions = {notion.name: notion for notion in options.notions_of(task)}
    utility, levels = options.utility_of(task), content.pop("levels")
    if isinstance(utility, SquaredError):
        utility = utility.on(levels, outcome_values(task))

    def curve_of(stored: dict[str, Any], name: str, part: str) -> Curve:
        curve = _curve(stored, notions[name], utility)
        classifiers = Classifiers()
        if curve.method == "lst":
            rows = task.scoring_part if part == "test" else part
            classifiers = oracles_of(task, rows, curve.notion, utility)
        elif curve.method == "dst" and posterior:
            rules = [
                Rule(**rule | {"multipliers": Multipliers(**rule["multipliers"])})
                for rule in stored_rules[name]
            ]
            solved = SolutionPath(task, posterior.rows, notions[name], utility, rules)
            classifiers = FairRules(solved, posterior)
        return replace(curve, classifiers=classifiers)

    def curves_on(part: str) -> Curves:
        return {
            name: {stored["method"]: curve_of(stored, name, part) for stored in of_notion}
            for name, of_notion in stored_curves[part].items()
        }

    stored_curves = content.pop("curves")
    return StudyResult(
        task=task,
        options=options,
        on_test_rows=curves_on("test"),
        on_all_rows=curves_on("all"),
        max_unfairness=content.pop("max_unfairness"),
        stored_tables=content.pop("tables"),
        posterior=posterior,
        notes=content.pop("notes"),
        setup=Setup(*content.pop("setup")),
        provenance=content,
    )


def write_posterior(out: Path, posterior: Posterior, provenance: storage.Header) -> None:
    if posterior.embeddings is not None:
        storage.write_arrays(out / FEATURES, {"z": posterior.embeddings}, {})
        provenance = provenance | {"inputs": {FEATURES: storage.sha256(out / FEATURES)}}
    posterior.save(out / POSTERIOR, provenance)


def _posterior(path: Path) -> Posterior:
    """With the features of its images, if the folder has those that it was fitted to."""
    posterior = Posterior.load(path / POSTERIOR)
    if not posterior.model.backbone or not (path / FEATURES).exists():
        return posterior
    _, header = storage.read_arrays(path / POSTERIOR)
    if storage.sha256(path / FEATURES) != header["inputs"].get(FEATURES):
        return posterior
    arrays, _ = storage.read_arrays(path / FEATURES)
    return replace(posterior, embeddings=arrays["z"])


def write_audit(out: Path, audit: AuditResult) -> None:
    """With its notions and its utility, since it has no task to find them from."""
    content = {
        "subject": audit.subject._asdict() | {"origin": asdict(audit.subject.origin)},
        "sampling": audit.sampling,
        "options": asdict(audit.options),
        "notions": {name: asdict(notion) for name, notion in audit.notions.items()},
        "utility": asdict(audit.utility),
        "curves": _plain(audit.curves),
        "tables": audit.tables,
        "scopes": {name: asdict(scope) for name, scope in audit.scopes.items()},
        "control": audit.control,
        "limit": audit.limit,
        "notes": audit.notes,
        "setup": audit.setup,
    }
    storage.write_nested(out / AUDIT, audit.provenance | content)
    for name in AUDIT_TABLES:
        if name in audit.tables:
            storage.write_csv(out / f"{name}.csv", audit.tables[name])


def read_audit(path: Path) -> AuditResult:
    folder.recover(path)
    if not (path / AUDIT).exists():
        raise ValueError(
            f"{path} has no {AUDIT}. Before version 0.3 an audit was stored only as its CSV files "
            "and its report: read those, or run it again. A study opens with ufate.Study.load."
        )
    content = formats.read_audit(path / AUDIT)
    options, utility = Options(**content.pop("options")), restored_utility(content.pop("utility"))
    notions = {name: _notion(stored, options) for name, stored in content.pop("notions").items()}
    curves = {
        name: {stored["method"]: _curve(stored, notions[name], utility) for stored in of_notion}
        for name, of_notion in content.pop("curves").items()
    }
    subject = content.pop("subject")
    return AuditResult(
        subject=Subject(**subject | {"origin": Origin(**subject["origin"])}),
        sampling=Sampling(*content.pop("sampling")),
        options=options,
        notions=notions,
        utility=utility,
        curves=curves,
        tables=content.pop("tables"),
        scopes={name: Scope(**stored) for name, stored in content.pop("scopes").items()},
        control=content.pop("control"),
        limit=content.pop("limit"),
        notes=content.pop("notes"),
        setup=Setup(*content.pop("setup")),
        provenance=content,
    )


def write_record(out: Path, result: Result, *, lists_files: bool) -> None:
    """The files that it lists are ours, and a later save into this folder may replace them."""
    task = result.subject.provenance | asdict(result.subject.origin)
    record = storage.without_folders(result.provenance | {"task": task})
    if lists_files:
        record["files"] = sorted(path.name for path in out.iterdir())
    storage.write_header(out / folder.RECORD, record)


def _plain(curves: Curves) -> dict[str, list[dict[str, Any]]]:
    def plain(curve: Curve) -> dict[str, Any]:
        stored = {field.name: getattr(curve, field.name) for field in fields(curve)}
        del stored["notion"], stored["utility"], stored["classifiers"]
        counted = {"kept": curve.notion.kept, "relaxed": curve.notion.relaxed}
        return stored | {"costs": curve.costs._asdict(), "counted": counted}

    return {name: list(map(plain, by_method.values())) for name, by_method in curves.items()}


def _curve(stored: dict[str, Any], notion: Notion, utility: Utility) -> Curve:
    costs = stored["costs"]
    return Curve(
        method=stored["method"],
        notion=replace(notion, **stored["counted"]),
        utility=utility,
        vertices=stored["vertices"],
        best=restored_score(stored["best"]),
        noise_floor=stored["noise_floor"],
        resolved_from=stored["resolved_from"],
        small_groups=list(names_of(stored["small_groups"])),
        protocol=stored["protocol"],
        costs=Costs(
            vertices=costs["vertices"],
            half=Cost(*costs["half"]),
            best=restored_score(costs["best"]),
            trivial=costs["trivial"],
            rows=costs["rows"],
            pairs=[Pair(*pair) for pair in costs["pairs"]],
        ),
    )


def _notion(stored: dict[str, Any], options: Options) -> Notion:
    groups = Groups(
        subgroups=names_of(stored["groups"]["subgroups"]),
        columns=names_of(stored["groups"]["columns"]),
        references=names_of(stored["groups"]["references"]),
        separately=stored["groups"]["separately"],
    )
    stored |= {"groups": groups, "labels": tuple(stored["labels"])}
    return options.notion_type(**stored)
