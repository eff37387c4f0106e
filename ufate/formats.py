"""Opens a stored file of any format so far, and gives its content in today's.

No other module knows of an earlier format, but for `results.format1`, which rebuilds a study from
the CSV files that were its only record. docs/results.md says what each format changed.
"""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from ufate import storage
from ufate.storage import Header

# The keys that formats 1 and 2 named otherwise, in order. A * stands for every entry.
RENAMED_IN_3 = [
    ("settings/recipe", "spec"),
    ("task/settings/recipe", "spec"),
    ("findings", "tables"),
    ("coder/chances", "probabilities"),
    ("coder", "encoder"),
    ("folds/*/Tree/chances", "probabilities"),
    ("rules/*/*/tolerance", "unfairness"),
    ("rules/*/*/aim", "tolerance"),
    ("rules/*/*/prices/allowance", "support"),
    ("rules/*/*/prices", "multipliers"),
]
NO_GROUP_GAPS = (
    "An earlier version made this audit, and did not check each group and intersection on its own. "
    "Run it again to have those that fail named."
)
IMAGE_DATASETS = ("images", "celeba", "fairface")
# What the commands of format 1 wrote, without listing it.
AUDIT_FILES_1 = ["curves.csv", "costs.csv", "groups.csv", "report.html", "audit.csv"]
STUDY_FILES_1 = ["curves.csv", "costs.csv", "groups.csv", "report.html", "points.csv"]
STUDY_FILES_1 += ["distances.csv", "table1.csv", "rows.csv", "task.parquet"]
STUDY_FILES_1 += ["tradeoff.png", "tradeoff.pdf"]


def read_task(path: Path) -> tuple[pd.DataFrame, Header]:
    table, header = storage.read_table(path)
    stored = storage.format_of(path)
    if stored < 2:
        table["row"] = table.index
    if stored < 3:
        _rename_keys(header)
    if stored < 4:
        header["spec"] = _spec(header)
        parser = header.pop("columns", None)
        header["parser"] = None if header["settings"].get("dataset") in IMAGE_DATASETS else parser
        header["origin"] = _origin(header)
        # A command's provenance had the format, and the workflow's had it among its options.
        settings = header["settings"]
        header["form"] = (settings.get("options", {}) | settings).get("file_format", {})
        if "value" in table:  # a quantity, which had two classes too
            del table["y"], header["classes"], header["positive"]
    return table, header


def read_posterior(path: Path) -> Header:
    content, stored = storage.read_nested(path), storage.format_of(path)
    if stored < 2:
        raise ValueError(f"{path} is of format 1, and holds no models. Delete it, and run again.")
    if stored < 3:
        _rename_keys(content)
        # One learner may hold both factors of boosting. The blend's weights go by their order.
        content["folds"] = [
            {"ClassBoosting" if name == "Boosting" else name: fold[name] for name in fold}
            for fold in content["folds"]
        ]
    if stored < 4:
        _upgrade_model(content)
    return content


def read_study(path: Path, positive: Any, attribute: str) -> Header:
    """Its task has that `positive` class, and `attribute` names the task's sensitive columns."""
    content, stored = storage.read_nested(path), storage.format_of(path)
    if stored < 3:
        _rename_keys(content)
        options = content["options"]
        if options["gap"] == "ratio" and options["reference"] is not None:
            # Only a lower rate of the positive decision than the reference's counted.
            options["favorable"] = positive
        content["tables"]["groups"]["attribute"] = attribute
        for by_notion in content["curves"].values():
            for curve in (curve for curves in by_notion.values() for curve in curves):
                pair = curve["costs"].pop("pair")
                # It had no sizes, nor whether the two differ beyond chance.
                curve["costs"]["pairs"] = [[*pair, None, None, None]] if pair else []
                curve["counted"] = {}
    if stored < 4:
        content["options"]["min_share"] = None  # a group's share of all rows played no part
        content["levels"] = content.pop("utility", {}).get("levels")
        content["setup"] = setup_of(content)
    return content


def read_audit(path: Path) -> Header:
    content = storage.read_nested(path)
    if storage.format_of(path) < 4:
        task = content.pop("task")
        target, features = task["settings"]["spec"]["target"], task.get("features", [])
        content["subject"] = {
            "target": target,
            "features": features,
            "is_table": "columns" in task and features != ["image"],
            "decides_new_rows": "columns" in task and features != ["image"],
            "origin": _origin(task),
            "provenance": {key: task[key] for key in ("settings", "versions", "inputs")},
        }
        content["control"] = content["settings"].get("control")
        content["setup"] = setup_of(content)
        content["options"]["min_share"] = content["limit"] = None
        content["scopes"] = {name: _scope(content, name) for name in content["notions"]}
        content["tables"]["group_gaps"] = pd.DataFrame(columns=["model", "notion", "group"])
        if content["options"]["gap"] == "ratio":
            content["notes"].append(NO_GROUP_GAPS)
        is_quantity = content["utility"].get("is_probability") is False
        for notion in content["notions"].values():
            notion["labels"] = notion.pop("classes")
            notion["min_share"] = None
            del notion["ordered"]
            if is_quantity or target is None:  # every row had the first of its classes
                notion["strata"] = notion["strata"][:, :1]
    return content


def read_classifier(path: Path) -> Header:
    """It may be another file of ours, which the caller refuses."""
    content = storage.read_nested(path)
    if storage.format_of(path) < 4 and "description" in content:
        content["description"] |= {"scope": None, "backbone": None, "scorecard": None}
        _upgrade_model(content["model"])
        # Single rows were not checked, and its summary does not tell how far a value may lie out.
        content["fitted"] = [[[*column, 0, []] for column in content["fitted"]], True]
    return content


def read_record(path: Path) -> Header:
    """A folder's provenance.json."""
    record, stored = storage.read_header(path), storage.format_of(path)
    if stored < 2:
        is_audit = "predictions" in record["settings"]
        record["files"] = AUDIT_FILES_1 if is_audit else STUDY_FILES_1
    if stored < 3:
        _rename_keys(record)
    return record


def setup_of(provenance: Header) -> tuple[str, str | None]:
    """Before format 4, only the provenance said how the workflow had run a study."""
    return provenance["settings"].get("setup", ""), provenance["settings"].get("reduced")


def _upgrade_model(model: Header) -> None:
    """Before format 4, a posterior's model named no backbone, and encoded no code by its target."""
    model["backbone"] = None
    regression = model.get("regression") or {"folds": []}
    for fold in [*model["folds"], *regression["folds"]]:
        for name, learner in fold.items():
            if name.endswith("Boosting"):
                learner |= {"encoded": [], "means": []}


def _spec(header: Header) -> Header:
    """Before format 4, a task's provenance had its spec, and format 2 had some of it beside."""
    spec = header["settings"]["spec"] | {"scores": header.pop("scores", []), "unknown_labels": []}
    if header.pop("given_split", False) and not spec.get("split_column"):
        spec["split_column"] = "test_rows"
    first_group = header["groups"][0]
    n_columns = len(first_group) if isinstance(first_group, list) else 1
    if len(spec["sensitive"]) != n_columns:  # from Python, format 2 had one name for them all
        spec["sensitive"] = [{"column": f"sensitive_features {n + 1}"} for n in range(n_columns)]
    return spec


def _scope(audit: Header, name: str) -> Header:
    """As far as the tables of an audit from before format 4 say."""
    notion, table = audit["notions"][name], audit["tables"]["groups"]
    row = audit["tables"]["audit"].query("notion == @name").iloc[0]
    columns, references = notion["groups"]["columns"], notion["groups"]["references"]
    groups = table.drop_duplicates(["attribute", "group"])
    unknown = groups[groups["group"] == "(unknown)"]
    if notion["groups"]["separately"] and len(columns) > 1:
        attributes = columns
        names = groups["attribute"] + " = " + groups["group"].astype(str)
        references = [
            f"{c} = {r}" for c, r in zip(columns, references, strict=True) if r is not None
        ]
    else:
        attributes, names = [_joined(columns)], groups["group"]
        references = [] if None in references else [_joined(references)]
    left_out = [
        _joined(g) if isinstance(g, list) else g for g in json.loads(row["groups_left_out"])
    ]
    is_compared = groups["attribute"].isin(attributes) & ~names.isin(left_out)
    is_known = ~groups["group"].astype(str).str.contains("(unknown)", regex=False)
    size = notion["min_group"]
    return {
        "notion": name,
        "gap": notion["gap"],
        "attributes": attributes,
        "references": references,
        "favorable": None
        if notion["favorable"] is None
        else notion["classes"][notion["favorable"]],
        "groups": names[is_compared & is_known].tolist(),
        "groups_left_out": left_out,
        "too_few": f"under {100 * size:g}% of the rows"
        if 0 < size < 1
        else f"under {size or 1} rows",
        "relaxed": notion["relaxed"],
        "unknown_rows": dict(zip(unknown["attribute"], unknown["rows"].tolist(), strict=True)),
        "rows": int(row["rows"]),
        "rows_left_out": None,
        "weighted": audit["sampling"][0],
        "control": audit["control"],
    }


def _joined(names: list[Any]) -> Any:
    return names[0] if len(names) == 1 else " × ".join(map(str, names))


def _origin(header: Header) -> Header:
    """Takes its fields out of a task's header from before format 4."""
    keys = [key for key in ("title", "n_rows", "subset", "indexes", "notes") if key in header]
    origin = {key: header.pop(key) for key in keys}
    return origin | {"inputs": header["inputs"], "columns": header.pop("table", [])}


def _rename_keys(content: Header) -> None:
    for place, name in RENAMED_IN_3:
        _rename(content, place.split("/"), name)


def _rename(content: Any, place: list[str], name: str) -> None:
    key, *rest = place
    if key == "*":
        for entry in content.values() if isinstance(content, dict) else content:
            _rename(entry, rest, name)
    elif isinstance(content, dict) and key in content:
        if rest:
            _rename(content[key], rest, name)
        else:
            content[name] = content.pop(key)
