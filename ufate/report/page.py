"""report.html: one file that opens offline, made from a study or an audit."""

import json
import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import jinja2
import pandas as pd

from ufate.report import answers, chart, notes
from ufate.report.style import REGIONS, method_style
from ufate.report.words import points, words_of_result
from ufate.results.against import UNCONSTRAINED
from ufate.results.audit import Result

DISTANCE_HEADINGS = {"dist_dst": "Distance to the DST", "dist_lst": "Distance to the LST"}
OTHER_VERDICTS = {
    "unresolved": "Unresolved: its gap is within noise",
    "over-budget": "Over the budget",
}
LOCAL_FOLDER = re.compile(r'"~?/[^"]*/')  # at the start of a JSON string
MAX_GROUP_ROWS, MAX_BARS = 2000, 60


def page_of(result: Result, title: str | None = None) -> str:
    tables, task, record = result.tables, result.header, result.provenance
    found = [tables.get("distances"), answers.outside_models(result)]
    filled = [each for each in found if each is not None and len(each)]
    models = _named(pd.concat(filled or found[1:]))
    sections = []
    for notion in result.options.notions:
        answer, own = answers.Answer(result, notion), models[models["notion"] == notion]
        section = {"answer": answer, "words": answer.words, "models": own.to_dict("records")}
        # A model's place is that on the test rows, whichever rows gave its own gap.
        tested = {n.removeprefix("test_"): own[n] for n in own.columns if n.startswith("test_unf")}
        drawn = chart.Chart(result, answer.words, own.assign(**tested)) if result.curves else None
        costs = tables.get("cost_table", pd.DataFrame(columns=["method", "notion"]))
        costs = costs[(costs["method"] == "dst") & (costs["notion"] == notion)].dropna()
        sections.append(section | {"chart": drawn, "costs": costs.to_dict("records")})
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ufate.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["points"] = environment.globals["points"] = points
    environment.filters["extract"] = lambda key, mapping: mapping[key]
    environment.tests["known"] = pd.notna
    spec, words = task["settings"]["spec"], words_of_result(result)
    return environment.get_template("page.html").render(
        title=title or task.get("title", ""),
        target=spec["target"],
        sensitive=", and by ".join(each.title for each in words.notion.groups.compared),
        rows=tables["costs" if result.curves else "audit"].iloc[0],
        has_curves=bool(result.curves),
        new_rows="changes" in tables,
        weighted=result.sampling.weighted,
        has_dst=notes.has_dst(result),
        words=words,
        notes=[*notes.notes(result), *task.get("notes", [])],
        reduced=record["settings"].get("reduced"),
        sections=sections,
        about_proxies=answers.about_proxies(result),
        regions=REGIONS,
        area=chart,
        columns=set(models.dropna(axis=1, how="all")),
        distances={key: name for key, name in DISTANCE_HEADINGS.items() if key in models},
        groups=tables["groups"].head(MAX_GROUP_ROWS).to_dict("records"),
        groups_cut=len(tables["groups"]) > MAX_GROUP_ROWS,
        group_columns=set(tables["groups"]),
        table=task.get("table", []),
        caveats=list(notes.caveats(result)),
        sources=[(PurePath(path).name, digest) for path, digest in task["inputs"].items()],
        bars=_bars(tables["groups"]),
        is_audit="audit" in tables,
        our_classifier=UNCONSTRAINED,
        versions=record["versions"],
        settings=LOCAL_FOLDER.sub(
            '"',
            json.dumps(
                task["settings"] | record["settings"], indent=1, ensure_ascii=False, default=str
            ),
        ),
    )


def _bars(groups: pd.DataFrame) -> list[dict[Any, Any]]:
    """The rows of the groups table to draw, if it is of one model and one class."""
    if groups[["model", "class"]].nunique().max() > 1:
        return []
    if "attribute" in groups and groups["attribute"].nunique() > 1:  # without the intersection
        groups = groups[groups["attribute"] != groups["attribute"].iloc[-1]]
        groups = groups.assign(group=groups["attribute"] + " = " + groups["group"].astype(str))
    known = groups.dropna(subset="selection_rate")
    return known.to_dict("records") if len(known) <= MAX_BARS else []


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
        return OTHER_VERDICTS.get(row["region"], "")
    return REGIONS[row["region"]][0] + (", within the uncertainty" * bool(row["region_uncertain"]))
