"""report.html: one file that opens offline, made from a study."""

import json
from collections.abc import Mapping
from typing import Any

import jinja2
import pandas as pd

from ufate.core import NOTIONS
from ufate.core.labels import group_name
from ufate.report import answers, plane
from ufate.report.style import REGIONS, method_style
from ufate.study import Study

DISTANCES = {"dst_accuracy": "DST at this gap (%)", "dist_dst": "To DST", "dist_lst": "To LST"}
MOST_GROUP_ROWS = 2000


def page_of(study: Study, title: str) -> str:
    tables, task, record = study.tables, study.task.header, study.provenance
    found = [tables.get("distances"), answers.outside_models(study)]
    models = pd.concat([each for each in found if each is not None and len(each)] or found[1:])
    costs, models = tables["costs"], _named(models)
    positive = None if task["positive"] is None else task["classes"][task["positive"]]
    sections = []
    for notion in (notion for notion in NOTIONS if notion in set(costs["notion"])):
        curves, own_costs, own = (
            table[table["notion"] == notion] for table in (tables["curves"], costs, models)
        )
        # A trained method is a family of models, and only the table has room to say which.
        audited = own[own["method"].isna()]
        sections.append(
            {
                "meaning": NOTIONS[notion].meaning.format(positive=f"“{positive}”"),
                "findings": list(answers.findings(own_costs, audited)),
                "plane": plane.Plane(curves, own_costs, own),
                "models": own.to_dict("records"),
            }
        )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ufate.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["points"] = answers.points
    environment.tests["known"] = pd.notna
    reduced = costs.get("reduced", pd.Series([""])).fillna("").iloc[0]
    recipe = task["settings"]["recipe"]
    return environment.get_template("page.html").render(
        title=title,
        target=recipe["target"],
        sensitive=group_name([entry["column"] for entry in recipe["sensitive"]]),
        scored=costs["test_rows"].iloc[0],
        held_out="dst" in set(costs["method"]),
        alarms=[*answers.alarms(study), *task.get("notes", [])],
        reduced=reduced,
        sections=sections,
        regions=REGIONS,
        area=plane,
        distances={key: name for key, name in DISTANCES.items() if key in models},
        groups=tables["groups"].head(MOST_GROUP_ROWS).to_dict("records"),
        groups_cut=len(tables["groups"]) > MOST_GROUP_ROWS,
        caveats=list(answers.caveats(costs)),
        sources=task["inputs"],
        versions=record["versions"],
        settings=json.dumps(task["settings"] | record["settings"], indent=1, ensure_ascii=False),
    )


def _named(models: pd.DataFrame) -> pd.DataFrame:
    """With a name and a verdict for each row, whether it is a trained method or another model."""
    wanted = ["model", "method", "lam", "protocol", "region", "region_uncertain"]
    rows = models.reindex(columns=wanted).to_dict("records")
    return models.assign(
        method=[row["method"] for row in rows],
        model=[row["model"] if pd.isna(row["method"]) else _method_name(row) for row in rows],
        verdict=[_verdict(row) for row in rows],
    )


def _method_name(row: Mapping[Any, Any]) -> str:
    return f"{method_style(row['method'])[0]}, λ = {row['lam']:g}, {row['protocol']}"


def _verdict(row: Mapping[Any, Any]) -> str:
    if row["region"] not in REGIONS:
        return "" if pd.isna(row["region"]) else "Unresolved: its gap is within noise"
    return REGIONS[row["region"]][0] + (", within the uncertainty" * bool(row["region_uncertain"]))
