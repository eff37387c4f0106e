"""report.html: one file that opens offline, made from a study or an audit."""

import json
from pathlib import PurePath
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from ufate import storage
from ufate.metrics.scope import titles
from ufate.metrics.strata import MIN_RELIABLE_ROWS
from ufate.metrics.units import Row, points
from ufate.report import answers, notes, scope
from ufate.report.style import REGIONS, method_style
from ufate.report.words import Words, words_of_result
from ufate.results.audit import Result

DISTANCE_HEADINGS = {"dist_dst": "Distance to the DST", "dist_lst": "Distance to the LST"}
OTHER_VERDICTS = {
    "unresolved": "Unresolved: its gap is within noise",
    "over-budget": "Over the budget",
}
MAX_GROUP_ROWS = 2000
MAX_BARS = 100  # in all the plots of the groups together
MAX_PLOTS = 4


class Section(NamedTuple):
    """What the page shows under one notion."""

    answer: answers.Answer
    words: Words
    models: list[Row]
    costs: list[Row]  # of each tolerance, on the DST
    best_utility: float | None  # from which those costs are counted


class Axis(NamedTuple):
    """The range of predictions that all the groups' box plots share."""

    start: float
    length: float


def page_of(result: Result, title: str | None = None) -> str:
    tables = result.tables
    subject = result.subject
    is_audit = "audit" in tables
    words = words_of_result(result)
    sensitive = ", and by ".join(column.title for column in words.notion.groups.compared)
    models = _models(result)
    bars = _bars(tables["groups"])
    settings = storage.without_folders(
        subject.provenance["settings"] | result.provenance["settings"]
    )
    return _template().render(
        title=title or subject.origin.title or _default_title(result, sensitive),
        target=subject.target,
        sensitive=sensitive,
        row_counts=tables["costs" if result.curves else "audit"].iloc[0],
        is_audit=is_audit,
        has_curves=bool(result.curves),
        has_dst=notes.has_dst(result),
        new_rows="changes" in tables,
        weighted=result.sampling.weighted,
        words=words,
        our_best=f"our best {words.model}",
        notes=dict.fromkeys([*notes.notes(result), *subject.origin.notes]),
        setup=scope.setup(result.setup),
        sections=[_section(result, notion, models) for notion in result.options.notions],
        about_proxies=answers.about_proxies(result),
        next_step=answers.next_step(result),
        **_charts(result, models),
        bars=bars,
        axis=_axis(bars),
        model_columns=set(models.dropna(axis=1, how="all")),
        distances={key: name for key, name in DISTANCE_HEADINGS.items() if key in models},
        groups=tables["groups"].head(MAX_GROUP_ROWS).to_dict("records"),
        groups_cut=len(tables["groups"]) > MAX_GROUP_ROWS,
        group_columns=set(tables["groups"]),
        input_columns=subject.origin.columns,
        features=subject.features if is_audit else [],
        caveats=list(notes.caveats(result)),
        sources=[(PurePath(path).name, digest) for path, digest in subject.origin.inputs.items()],
        versions=result.provenance["versions"],
        settings=json.dumps(settings, indent=1, ensure_ascii=False, default=str),
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ufate.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"points": points, "titles": titles}
    environment.globals["min_reliable_rows"] = MIN_RELIABLE_ROWS
    environment.filters["points"] = points
    environment.filters["with_commas"] = "{:,}".format
    environment.tests["known"] = pd.notna
    return environment.get_template("page.html")


def _default_title(result: Result, sensitive: str) -> str:
    if "audit" not in result.tables:
        return f"{result.subject.target}, by {sensitive}"
    names = result.tables["audit"]["model"].unique()
    if len(names) > 2:
        return f"{len(names)} models, by {sensitive}"
    return f"{' and '.join(map(str, names))}, by {sensitive}"


def _section(result: Result, notion: str, models: pd.DataFrame) -> Section:
    answer = answers.Answer(result, notion)
    costs: list[Row] = []
    if "cost_table" in result.tables:
        table = result.tables["cost_table"]
        of_dst = table[(table["method"] == "dst") & (table["notion"] == notion)]
        costs = list(of_dst.dropna().to_dict("records"))
    return Section(
        answer=answer,
        words=answer.words,
        models=list(models[models["notion"] == notion].to_dict("records")),
        costs=costs,
        best_utility=result.curves[notion]["dst"].costs.best.utility if costs else None,
    )


def _charts(result: Result, models: pd.DataFrame) -> dict[str, Any]:
    if not result.curves:
        return {}
    from ufate.report import chart  # matplotlib is slow to import, and most commands draw nothing

    # The curves are of the test rows, so a model is drawn at its gap on those.
    test_gaps = {
        column.removeprefix("test_"): models[column]
        for column in models.columns
        if column.startswith("test_unfairness")
    }
    placed = models.assign(**test_gaps)
    charts = [
        chart.chart_of(result.curves[notion], placed[placed["notion"] == notion])
        for notion in result.options.notions
    ]
    legend = chart.legend_of(charts, dst=notes.has_dst(result), models=models["method"].hasnans)
    return {"charts": charts, "legend": list(legend)}


def _axis(bars: list[dict[Any, Any]]) -> Axis | None:
    """None if the bars are of rates, and not box plots."""
    if not bars or "p50" not in bars[0]:
        return None
    start = min(row["p05"] for row in bars)
    length = max(row["p95"] for row in bars) - start
    return Axis(start, length if length != 0 else 1)


def _bars(groups: pd.DataFrame) -> list[dict[Any, Any]]:
    """The rows of the groups table to draw, for as many of its models and classes as fit."""
    if groups["attribute"].nunique() > 1:  # the last is their intersection, which is left out
        groups = groups[groups["attribute"] != groups["attribute"].iloc[-1]]
        groups = groups.assign(group=groups["attribute"] + " = " + groups["group"].astype(str))
    known = groups.dropna(subset="p50" if "p50" in groups else "selection_rate")
    plots = known.groupby([name for name in ("model", "class") if name in known], sort=False)
    n_plots = min(MAX_PLOTS, MAX_BARS // plots.size().max())
    numbered = known.assign(plot=plots.ngroup())
    return numbered[numbered["plot"] < n_plots].to_dict("records")


def _models(result: Result) -> pd.DataFrame:
    """The trained methods' points and the other models, each with a name and a verdict."""
    outside = answers.outside_models(result)
    trained = result.tables.get("distances")
    if trained is None or len(trained) == 0:
        models = outside
    elif len(outside) == 0:
        models = trained
    else:
        models = pd.concat([trained, outside])
    wanted = ["model", "method", "lam", "protocol", "sees_labels", "region", "region_uncertain"]
    rows = models.reindex(columns=wanted).to_dict("records")
    return models.assign(
        method=[row["method"] for row in rows],
        model=[row["model"] if pd.isna(row["method"]) else _method_name(row) for row in rows],
        verdict=[_verdict(row) for row in rows],
    )


def _method_name(row: Row) -> str:
    name = f"{method_style(row['method']).name}, λ = {row['lam']:g}, {row['protocol']}"
    if row["sees_labels"] is True:  # it may be NaN
        name += ", sees the labels"
    return name


def _verdict(row: Row) -> str:
    if row["region"] not in REGIONS:
        return OTHER_VERDICTS.get(row["region"], "")
    verdict = REGIONS[row["region"]].name
    if row["region_uncertain"]:
        verdict += ", within the uncertainty"
    return verdict
