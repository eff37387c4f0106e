"""report.html: one file that opens offline, made from a study or an audit."""

import json
from pathlib import PurePath
from typing import Any, NamedTuple

import pandas as pd

from ufate import storage
from ufate.metrics.strata import MIN_RELIABLE_ROWS
from ufate.metrics.units import Row
from ufate.report import answers, group_tables, notes, scope
from ufate.report.style import REGIONS, method_style
from ufate.report.templating import template
from ufate.report.words import Words, words_of_result
from ufate.results.audit import Result

DISTANCE_HEADINGS = {"dist_dst": "Distance to the DST", "dist_lst": "Distance to the LST"}
OTHER_VERDICTS = {
    "unresolved": "Unresolved: its gap is within noise",
    "over-budget": "Over the budget",
}
MAX_DECOMPOSITIONS = 8


class Section(NamedTuple):
    """What the page shows under one notion."""

    answer: answers.Answer
    words: Words
    models: list[Row]
    costs: list[Row]  # of each tolerance, on the DST
    best_utility: float | None  # from which those costs are counted
    side_by_side: list[list[Row]]  # for each model that has an alternative


def page_of(result: Result, title: str | None = None) -> str:
    tables = result.tables
    subject = result.subject
    is_audit = "audit" in tables
    words = words_of_result(result)
    sensitive = ", and by ".join(column.title for column in words.notion.groups.compared)
    models = _models(result)
    groups = group_tables.with_size_notes(result)
    bars = group_tables.bars_of(groups)
    decompositions = group_tables.decompositions_of(result)
    settings = storage.without_folders(
        subject.provenance["settings"] | result.provenance["settings"]
    )
    return template("page.html").render(
        title=title or subject.origin.title or _default_title(result, sensitive),
        target=subject.target,
        sensitive=sensitive,
        row_counts=tables["costs" if result.curves else "audit"].iloc[0],
        is_audit=is_audit,
        has_curves=bool(result.curves),
        has_dst=notes.has_dst(result),
        new_rows="changes" in tables,
        has_two_samples=answers.has_two_samples(result),
        by_probability=any(each.by_probability for each in result.scopes.values()),
        weighted=result.sampling.weighted,
        words=words,
        our_best=f"our best {words.model}",
        notes=dict.fromkeys([*notes.notes(result), *subject.origin.notes]),
        setup=scope.setup(result.setup),
        sections=[_section(result, notion, models) for notion in result.options.notions],
        about_proxies=answers.about_proxies(result),
        next_step=answers.next_step(result),
        **_charts(result, models),
        min_rows=MIN_RELIABLE_ROWS,
        bars=bars,
        axis=group_tables.axis_of(bars),
        model_columns=set(models.dropna(axis=1, how="all")),
        distances={key: name for key, name in DISTANCE_HEADINGS.items() if key in models},
        decompositions=decompositions[:MAX_DECOMPOSITIONS],
        n_decompositions=len(decompositions),
        group_tables=group_tables.tables_of(groups, models),
        groups_cut=len(groups) > group_tables.MAX_ROWS,
        group_columns=set(tables["groups"]),
        input_columns=subject.origin.columns,
        features=subject.features if is_audit else [],
        caveats=list(notes.caveats(result)),
        sources=[(PurePath(path).name, digest) for path, digest in subject.origin.inputs.items()],
        versions=result.provenance["versions"],
        settings=json.dumps(settings, indent=1, ensure_ascii=False, default=str),
    )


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
        costs = list(of_dst.dropna(subset=["cost", "cost_low", "cost_high"]).to_dict("records"))
    side_by_side: list[list[Row]] = []
    if "alternatives" in result.tables:
        table = result.tables["alternatives"]
        for _, rows in table[table["notion"] == notion].groupby("model", sort=False):
            side_by_side.append(list(rows.to_dict("records")))
    return Section(
        answer=answer,
        words=answer.words,
        models=list(models[models["notion"] == notion].to_dict("records")),
        costs=costs,
        best_utility=result.curves[notion]["dst"].costs.best.utility if costs else None,
        side_by_side=side_by_side[: answers.MAX_NAMED],
    )


def _charts(result: Result, models: pd.DataFrame) -> dict[str, Any]:
    if not result.curves:
        return {}
    from ufate.report import chart  # matplotlib is slow to import, and most commands draw nothing

    placed = models
    if result.tables["curves"]["scored_on"].iloc[0] == "test rows":  # so must the models' gaps be
        test_gaps = models.filter(regex="^test_unfairness").items()
        placed = models.assign(**{str(name).removeprefix("test_"): gap for name, gap in test_gaps})
    methods = list(models["method"].dropna().unique())
    scorecards = result.tables.get("scorecards", pd.DataFrame(columns=["notion"]))
    charts = [
        chart.chart_of(
            result.curves[notion],
            placed[placed["notion"] == notion],
            methods,
            scorecards[scorecards["notion"] == notion],
        )
        for notion in result.options.notions
    ]
    has_others = models["method"].hasnans
    legend = chart.legend_of(charts, methods, dst=notes.has_dst(result), models=has_others)
    return {"charts": charts, "legend": list(legend)}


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
