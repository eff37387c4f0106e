"""report.html: one file that opens offline, made from a study or an audit."""

import json
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import jinja2
import pandas as pd

from ufate import storage
from ufate.metrics.units import points
from ufate.report import answers, notes, scope
from ufate.report.style import REGIONS, method_style
from ufate.report.words import words_of_result
from ufate.results.audit import Result

DISTANCE_HEADINGS = {"dist_dst": "Distance to the DST", "dist_lst": "Distance to the LST"}
OTHER_VERDICTS = {
    "unresolved": "Unresolved: its gap is within noise",
    "over-budget": "Over the budget",
}
MAX_GROUP_ROWS, MAX_BARS, MAX_PLOTS = 2000, 100, 4


def page_of(result: Result, title: str | None = None) -> str:
    tables, task, record = result.tables, result.subject, result.provenance
    found = [tables.get("distances"), outside := answers.outside_models(result)]
    filled = [each for each in found if each is not None and len(each)]
    models = _named(pd.concat(filled or found[1:]))
    sections = []
    for notion in result.options.notions:
        answer, own = answers.Answer(result, notion), models[models["notion"] == notion]
        section = {"answer": answer, "words": answer.words, "models": own.to_dict("records")}
        costs = tables.get("cost_table", pd.DataFrame(columns=["method", "notion"]))
        costs = costs[(costs["method"] == "dst") & (costs["notion"] == notion)].dropna()
        best = result.curves[notion]["dst"].costs.best.utility if len(costs) else None
        sections.append(section | {"costs": costs.to_dict("records"), "best": best})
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
    settings = storage.without_folders(task.provenance["settings"] | record["settings"])
    words = words_of_result(result)
    sensitive = ", and by ".join(each.title for each in words.notion.groups.compared)
    names = outside["model"].unique() if "audit" in tables else [task.target]
    subject = f"{len(names)} models" if len(names) > 2 else " and ".join(map(str, names))
    return environment.get_template("page.html").render(
        title=title or task.origin.title or f"{subject}, by {sensitive}",
        target=task.target,
        sensitive=sensitive,
        rows=tables["costs" if result.curves else "audit"].iloc[0],
        has_curves=bool(result.curves),
        new_rows="changes" in tables,
        weighted=result.sampling.weighted,
        has_dst=notes.has_dst(result),
        words=words,
        notes=dict.fromkeys([*notes.notes(result), *task.origin.notes]),
        setup=scope.setup(result.setup),
        sections=sections,
        about_proxies=answers.about_proxies(result),
        next_step=answers.next_step(result),
        **_charts(result, models),
        columns=set(models.dropna(axis=1, how="all")),
        distances={key: name for key, name in DISTANCE_HEADINGS.items() if key in models},
        groups=tables["groups"].head(MAX_GROUP_ROWS).to_dict("records"),
        groups_cut=len(tables["groups"]) > MAX_GROUP_ROWS,
        group_columns=set(tables["groups"]),
        table=task.origin.columns,
        caveats=list(notes.caveats(result)),
        sources=[(PurePath(path).name, digest) for path, digest in task.origin.inputs.items()],
        bars=(bars := _bars(tables["groups"])),
        axis=_axis(bars) if bars and "p50" in bars[0] else None,
        features=task.features if "audit" in tables else [],
        is_audit="audit" in tables,
        ours=f"our best {words.model}",
        versions=record["versions"],
        settings=json.dumps(settings, indent=1, ensure_ascii=False, default=str),
    )


def _charts(result: Result, models: pd.DataFrame) -> dict[str, Any]:
    if not result.curves:
        return {}
    from ufate.report import chart  # matplotlib is slow to import, and most commands draw nothing

    # A model's place is that on the test rows, whichever rows gave its own gap.
    tested = {
        n.removeprefix("test_"): models[n] for n in models.columns if n.startswith("test_unf")
    }
    placed, notions = models.assign(**tested), result.options.notions
    charts = [chart.chart_of(result.curves[n], placed[placed["notion"] == n]) for n in notions]
    legend = chart.legend_of(charts, dst=notes.has_dst(result), models=models["method"].hasnans)
    return {"charts": charts, "legend": list(legend)}


def _axis(bars: list[dict[Any, Any]]) -> tuple[float, float]:
    """The start and the length of the one that all the groups' box plots share."""
    start = min(row["p05"] for row in bars)
    return start, max(row["p95"] for row in bars) - start or 1


def _bars(groups: pd.DataFrame) -> list[dict[Any, Any]]:
    """The rows of the groups table to draw, for as many of its models and classes as fit."""
    if groups["attribute"].nunique() > 1:  # without the intersection
        groups = groups[groups["attribute"] != groups["attribute"].iloc[-1]]
        groups = groups.assign(group=groups["attribute"] + " = " + groups["group"].astype(str))
    known = groups.dropna(subset="p50" if "p50" in groups else "selection_rate")
    plots = known.groupby([name for name in ("model", "class") if name in known], sort=False)
    shown = known.assign(plot=plots.ngroup())
    return shown[shown["plot"] < min(MAX_PLOTS, MAX_BARS // plots.size().max())].to_dict("records")


def _named(models: pd.DataFrame) -> pd.DataFrame:
    """With a name and a verdict for each row, whether it is a trained method or another model."""
    wanted = ["model", "method", "lam", "protocol", "sees_labels", "region", "region_uncertain"]
    rows = models.reindex(columns=wanted).to_dict("records")
    return models.assign(
        method=[row["method"] for row in rows],
        model=[row["model"] if pd.isna(row["method"]) else _method_name(row) for row in rows],
        verdict=[_verdict(row) for row in rows],
    )


def _method_name(row: Mapping[Any, Any]) -> str:
    oracle = ", sees the labels" * (row["sees_labels"] is True)
    return f"{method_style(row['method'])[0]}, λ = {row['lam']:g}, {row['protocol']}{oracle}"


def _verdict(row: Mapping[Any, Any]) -> str:
    if row["region"] not in REGIONS:
        return OTHER_VERDICTS.get(row["region"], "")
    return REGIONS[row["region"]][0] + (", within the uncertainty" * bool(row["region_uncertain"]))
