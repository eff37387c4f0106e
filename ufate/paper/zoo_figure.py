"""Pretrained models and the limits, coloured by training data: the paper's Figures 1b and 4."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ufate.report import panel
from ufate.report.figure import (
    draw_methods,
    lay_out,
    method_legend,
    title_of,
    trained_points,
    view_of,
)
from ufate.report.words import Words, words_of_result
from ufate.results.study import StudyResult
from ufate.zoo.catalogue import UNKNOWN

# Okabe and Ito's and Tol's, which stay apart under colour blindness. The commonest corpus is grey.
COLOURS = "#999999 #E69F00 #009E73 #882255 #56B4E9 #332288 #CC79A7 #999933 #D55E00"
OTHER = "other or unknown"
FEW, LINE_HEIGHT = 12, 0.05  # so many models get their names, each this share of a panel's height
# By the column that orders a model's points.
PATHS = {"lam": ("A model's λ path", ":"), "tolerance": ("A model's tight curve", "-")}
KINDS = {"zero-shot": ("zero-shot", "^"), "probe": ("with a logistic probe", "o")}


def draw_zoo(
    figure: Figure,
    studies: Mapping[str, StudyResult],
    *,
    kinds_apart: bool,
    methods: Collection[str] | None = None,
) -> None:
    """Each study holds its zoo's tables. By default U-FaTE is the only trained method shown."""
    tasks = {name: study.tables for name, study in studies.items()}
    everything = pd.concat([tables["leaderboard"] for tables in tasks.values()])
    # By their share within a kind, or the many probed models would take every colour.
    shares = everything.groupby("scoring")["corpus"].value_counts(normalize=True)
    corpora = shares.groupby("corpus").max().sort_values(ascending=False, kind="stable").index
    colours = dict(zip(corpora.drop(UNKNOWN, errors="ignore"), COLOURS.split(), strict=False))
    kinds = [kind for kind in KINDS if kind in set(everything["scoring"])]
    layers = [[kind] for kind in kinds] if kinds_apart else [kinds]
    shown = [(name, study, layer) for layer in layers for name, study in studies.items()]

    marks: list[Artist] = [_handle(name, colour, "s") for name, colour in colours.items()]
    marks += [_handle(OTHER, "black", "s")] if len(corpora) > len(colours) else []
    marks += [_handle(KINDS[kind][0].capitalize(), "0.3", KINDS[kind][1]) for kind in kinds]
    paths = pd.concat(tables["zoo_curves"] for tables in tasks.values())
    for column, (name, dashes) in PATHS.items():
        if column in paths and paths[column].notna().any():
            marks.append(Line2D([], [], color="0.3", linewidth=0.8, ls=dashes, label=name))
    methods = ("ufate-dst", "ufate-lst") if methods is None else methods
    trained = pd.concat(trained_points(study, methods) for study in studies.values())
    marks += method_legend(trained, runs=False)
    titles = [_title(*each) for each in shown]
    boards = [_of_kinds(study.tables["leaderboard"], layer) for _, study, layer in shown]
    views = [view_of(each[1], own["utility"]) for each, own in zip(shown, boards, strict=True)]
    legend = panel.limits_legend(marks, lst=any(view.has_lst for view in views))
    rows = lay_out(figure, titles, set(everything["notion"]), legend)

    for row, (_, study, _), models, view in zip(rows, shown, boards, views, strict=True):
        words = words_of_result(study)
        for notion, ax in row.items():
            own, paths = (t[t["notion"] == notion] for t in (models, study.tables["zoo_curves"]))
            extent = max([0, *own["unfairness"]])
            draw_methods(ax, study, notion, trained, runs=False, shaded=True, extent=extent)
            _draw_models(ax, own, paths, colours, words)
            view.apply(ax, study.curves[notion]["lst"])
        if models["model"].nunique() <= FEW:
            for notion, ax in row.items():
                _name(ax, models[models["notion"] == notion], words)


def _of_kinds(board: pd.DataFrame, kinds: list[str]) -> pd.DataFrame:
    return board[board["scoring"].isin(kinds)]


def _places(points: pd.DataFrame, words: Words) -> list[pd.Series]:
    return [100 * points["unfairness"], words.shown(points["utility"])]


def _name(ax: Axes, models: pd.DataFrame, words: Words) -> None:
    """In a column on the emptier side, and in order of height, so that no two names overlap."""
    ordered = models.sort_values("utility")
    spots = ax.transLimits.transform(np.transpose(_places(ordered, words)))
    steps = LINE_HEIGHT * np.arange(len(spots))
    heights = np.maximum.accumulate(np.maximum(spots[:, 1], 0.04) - steps) + steps
    heights = np.minimum(heights, 0.96 - steps[::-1])
    side, edge = ("right", 0.98) if spots[:, 0].mean() < 0.5 else ("left", 0.02)
    # Without its library, and its owner on the hub, unless only they tell two models apart.
    names = ordered["model"].str.replace(r"^(transformers\w*/)?[^/]+/", "", regex=True)
    names = names.mask(names.duplicated(keep=False), ordered["model"])
    points = ax.transLimits.inverted().transform(spots)
    for name, point, height in zip(names, points, heights, strict=True):
        ax.annotate(
            name,
            tuple(point),
            (edge, height),
            textcoords="axes fraction",
            horizontalalignment=side,
            verticalalignment="center",
            fontsize=6.5,
            bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.6},
            arrowprops={"arrowstyle": "-", "color": "0.45", "linewidth": 0.4, "shrinkB": 3},
            zorder=4.5,
            in_layout=False,
        )


def _draw_models(
    ax: Axes, models: pd.DataFrame, paths: pd.DataFrame, colours: Mapping[str, str], words: Words
) -> None:
    crowded = len(models) > 40
    size = 2.8 if len(models) > 300 else 4.2 if crowded else 6
    colour_of = models["corpus"].map(colours).fillna("black").rename("colour")
    # The rare corpora go on top, or the common ones would bury them.
    layers = sorted(models.groupby([colour_of, "scoring"]), key=lambda layer: -len(layer[1]))
    for (colour, kind), own in layers:
        panel.draw_points(
            ax,
            own,
            words,
            color=colour,
            marker=KINDS[str(kind)][1],
            markersize=size,
            markeredgecolor="white",
            markeredgewidth=0.2 if crowded else 0.5,
            alpha=0.8 if crowded else 1,
        )
        for _, path in paths[paths["model"].isin(own["model"])].groupby("model"):
            for column in path.dropna(axis=1, how="all").columns.intersection(list(PATHS)):
                x, y = _places(path.dropna(subset=column).sort_values(column), words)
                width = 0.3 if crowded else 0.8
                ax.plot(x, y, color=colour, linewidth=width, ls=PATHS[column][1], zorder=4)


def _title(name: str, study: StudyResult, kinds: list[str]) -> str:
    models, failures = (study.tables[table] for table in ("leaderboard", "failures"))
    counts = (
        f"{models.loc[models['scoring'] == kind, 'model'].nunique():,} {KINDS[kind][0]}"
        for kind in kinds
    )
    # A kind with no model left has no row of its own, so its failures show on the others.
    missing = (failures["scoring"].isin(kinds) | ~failures["scoring"].isin(models["scoring"])).sum()
    note = f"; {missing:,} missing" if missing else ""
    return f"{title_of(name, study)}. Models: {' and '.join(counts)}{note}"


def _handle(label: str, colour: str, marker: str) -> Line2D:
    return Line2D([], [], label=label, color=colour, marker=marker, markersize=5, linestyle="")
