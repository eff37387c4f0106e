"""Pretrained models and the limits, coloured by training data: the paper's Figures 1b and 4."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ufate.paper.names import Name, name_marks
from ufate.paper.zoomed import curve_legend, curve_marks, view_of, zoom
from ufate.report import panel
from ufate.report.figure import draw_methods, row_of, under_notion
from ufate.report.layout import Look, Row, lay_out
from ufate.report.words import Words, words_of_result
from ufate.results.study import StudyResult
from ufate.zoo.catalogue import UNKNOWN


class Style(NamedTuple):
    label: str
    symbol: str  # a marker or a line style


# Okabe and Ito's and Tol's, which stay apart under colour blindness. The commonest corpus is grey.
COLOURS = [
    "#999999",
    "#E69F00",
    "#009E73",
    "#882255",
    "#56B4E9",
    "#332288",
    "#CC79A7",
    "#999933",
    "#D55E00",
]
OTHER = "other or unknown"
FEW = 12  # up to this many models are named
# By the column that orders a model's points.
PATHS = {"lam": Style("A model's λ path", ":"), "tolerance": Style("A model's tight curve", "-")}
KINDS = {"zero-shot": Style("zero-shot", "^"), "probe": Style("with a logistic probe", "o")}


class Board(NamedTuple):
    """What one row of panels shows: a task's models of some kinds."""

    task: str
    study: StudyResult
    kinds: list[str]
    models: pd.DataFrame


def draw_zoo(
    figure: Figure, studies: Mapping[str, StudyResult], look: Look, *, kinds_apart: bool
) -> None:
    """Each study holds its zoo's tables. By default U-FaTE is the only trained method shown."""
    if look.methods is None:
        look = replace(look, methods=("ufate-dst", "ufate-lst"))
    all_models = pd.concat([study.tables["leaderboard"] for study in studies.values()])
    corpora = _commonest_first(all_models)
    colours = dict(zip(corpora.drop(UNKNOWN, errors="ignore"), COLOURS, strict=False))
    kinds = [kind for kind in KINDS if kind in set(all_models["scoring"])]
    boards = _boards(studies, kinds, kinds_apart)
    trained = {name: curve_marks(study, look.methods) for name, study in studies.items()}
    methods = set(pd.concat(trained)["method"])
    views = [view_of(board.study, trained[board.task], board.models["utility"]) for board in boards]
    has_lst = any(view.has_lst for view in views)

    handles = _models_legend(colours, kinds, has_other=len(corpora) > len(colours))
    handles += _paths_legend(studies.values())
    handles += curve_legend(studies.values(), look, has_lst)
    legend = panel.limits_legend(handles, look.names, lst=has_lst, zoomed=True)
    panels = lay_out(figure, [_row(board) for board in boards], legend, look)

    names = {}
    for board, view, axes_by_notion in zip(boards, views, panels, strict=True):
        study = board.study
        words = words_of_result(study)
        for notion, (ax,) in axes_by_notion.items():
            models = under_notion(board.models, notion)
            paths = under_notion(study.tables["zoo_curves"], notion)
            marks = under_notion(trained[board.task], notion)
            extent = max([0, *models["unfairness"]])
            draw_methods(ax, study.curves[notion], marks, methods, zoomed=True, extent=extent)
            _draw_models(ax, models, paths, colours, words)
            zoom(ax, look.limited(view), study, notion, pd.concat([marks, models]))
            look.frame(ax)
            if len(models) <= FEW:
                spots = zip(_short_names(models["model"]), panel.places(models, words), strict=True)
                names[ax] = [Name(text, place, "0.1") for text, place in spots]
    name_marks(figure, names)


def _commonest_first(models: pd.DataFrame) -> pd.Index:
    """The corpora, by their share within a kind, or the many probed models would decide alone."""
    shares = models.groupby("scoring")["corpus"].value_counts(normalize=True)
    return shares.groupby("corpus").max().sort_values(ascending=False, kind="stable").index


def _boards(studies: Mapping[str, StudyResult], kinds: list[str], kinds_apart: bool) -> list[Board]:
    kinds_by_row = [[kind] for kind in kinds] if kinds_apart else [kinds]
    boards = []
    for row_kinds in kinds_by_row:
        for name, study in studies.items():
            leaderboard = study.tables["leaderboard"]
            models = leaderboard[leaderboard["scoring"].isin(row_kinds)]
            boards.append(Board(task=name, study=study, kinds=row_kinds, models=models))
    return boards


def _models_legend(colours: Mapping[str, str], kinds: list[str], has_other: bool) -> list[Artist]:
    handles: list[Artist] = [_handle(corpus, colour, "s") for corpus, colour in colours.items()]
    if has_other:
        handles.append(_handle(OTHER, "black", "s"))
    for kind in kinds:
        handles.append(_handle(KINDS[kind].label.capitalize(), "0.3", KINDS[kind].symbol))
    return handles


def _paths_legend(studies: Iterable[StudyResult]) -> list[Artist]:
    paths = pd.concat(study.tables["zoo_curves"] for study in studies)
    return [
        Line2D([], [], color="0.3", linewidth=0.8, ls=style.symbol, label=style.label)
        for column, style in PATHS.items()
        if column in paths and paths[column].notna().any()
    ]


def _short_names(models: pd.Series) -> pd.Series:
    """Without the library, owner, sizes and timm's tag, unless those tell two models apart."""
    plain = models.str.replace(r"^(transformers\w*/)?[^/]+/", "", regex=True)
    untagged = plain.mask(models.str.startswith("timm/"), plain.str.split(".").str[0])
    names = untagged.str.replace(r"[-_]patch\d+[-_]\d+|_100$", "", regex=True)
    for longer in (plain, models):
        names = names.mask(names.duplicated(keep=False), longer)
    return names


def _draw_models(
    ax: Axes, models: pd.DataFrame, paths: pd.DataFrame, colours: Mapping[str, str], words: Words
) -> None:
    crowded = len(models) > panel.CROWDED
    if len(models) > 300:
        size = 2.8
    elif crowded:
        size = 4.2
    else:
        size = 6
    colour_of = models["corpus"].map(colours).fillna("black").rename("colour")
    # The rare corpora go on top, or the common ones would bury them.
    layers = dict(list(models.groupby([colour_of, "scoring"])))
    for colour, kind in sorted(layers, key=lambda key: len(layers[key]), reverse=True):
        layer = layers[colour, kind]
        panel.draw_points(
            ax,
            layer,
            words,
            color=colour,
            marker=KINDS[str(kind)].symbol,
            markersize=size,
            markeredgecolor="white",
            markeredgewidth=0.2 if crowded else 0.5,
            alpha=0.8 if crowded else 1,
        )
        for _, path in paths[paths["model"].isin(layer["model"])].groupby("model"):
            for column in path.dropna(axis=1, how="all").columns.intersection(list(PATHS)):
                x, y = panel.places(path.dropna(subset=column).sort_values(column), words).T
                width = 0.3 if crowded else 0.8
                ax.plot(x, y, color=colour, linewidth=width, ls=PATHS[column].symbol, zorder=4)


def _row(board: Board) -> Row:
    models = board.study.tables["leaderboard"]
    counts = []
    for kind in board.kinds:
        n_models = models.loc[models["scoring"] == kind, "model"].nunique()
        counts.append(f"{n_models:,} {KINDS[kind].label}")
    row = row_of(board.task, board.study)
    title = f"{row.title}. Models: {' and '.join(counts)}"
    # A kind whose models all failed has no row, so its failures are counted in the other rows.
    failed_kinds = board.study.tables["failures"]["scoring"]
    n_missing = (failed_kinds.isin(board.kinds) | ~failed_kinds.isin(models["scoring"])).sum()
    if n_missing:
        title += f"; {n_missing:,} missing"
    return row._replace(title=title)


def _handle(label: str, colour: str, marker: str) -> Line2D:
    return Line2D([], [], label=label, color=colour, marker=marker, markersize=5, linestyle="")
