"""Writes the tables of paper.md from the published folders in runs/: python docs/paper_tables.py"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from ufate.metrics.definitions import DEFAULT_NOTIONS, NOTIONS
from ufate.metrics.units import ENDS
from ufate.paper.claims_table import VERDICTS, findings, range_text
from ufate.paper.comparison_table import DIFFERENCE
from ufate.paper.first_table import BEYOND_SHARE, LIMITS, UNCONSTRAINED
from ufate.report.style import method_name

PAGE = Path(__file__).with_name("paper.md")
FOLDERS = Path(__file__).with_name("runs")
# Each run's task, and its name on the page.
RUNS = {
    "celeba": ("celeba", "CelebA, frozen"),
    "census": ("census", "the census"),
    "fairface": ("fairface", "FairFace, frozen"),
    "celeba-fine-tuned": ("celeba", "CelebA, fine-tuned"),
}
COMPLETE = ("celeba", "census", "fairface")  # these have every method and notion
HEADLINE = ("celeba", "census")  # the paper tests its main claims on both of these tasks
ABOVE = "points above U-FaTE's DST"


def filled(page: str) -> str:
    """The table under each comment `<!-- table: NAME -->` is written anew."""

    def table(match: re.Match[str]) -> str:
        lines = [f"| {' | '.join(row)} |\n" for row in TABLES[match["name"]]()]
        rule = "|---" * lines[0].count(" |") + "|\n"
        return match["comment"] + "".join([lines[0], rule, *lines[1:]])

    return re.sub(r"(?P<comment><!-- table: (?P<name>.*) -->\n)(?:\|.*\n)*", table, page)


def counts() -> Iterable[Sequence[str]]:
    yield ["findings", *VERDICTS]
    for run in COMPLETE:
        _, name = RUNS[run]
        found = findings(_claims(run)).value_counts()
        yield [name, *(str(found.get(verdict, 0)) for verdict in VERDICTS)]


def verdicts(runs: Sequence[str], pattern: str) -> Iterable[Sequence[str]]:
    """Of the claims that match the pattern, and that some run has tested."""
    yield ["the paper says", "holds if", *(RUNS[run][1] for run in runs)]
    claims = pd.concat({run: _claims(run) for run in runs}, names=["run"]).reset_index("run")
    is_tested = claims["verdict"] != "not run"
    matches = (claims["section"] + " " + claims["claim"]).str.contains(pattern)
    shown = claims[is_tested & matches & ~claims["by_construction"]]
    for claim, rows in shown.groupby("claim", sort=False):
        cells = {row["run"]: _verdict(row) for _, row in rows.iterrows()}
        yield [str(claim), _holds_if(rows.iloc[0]), *(cells.get(run, "") for run in runs)]


def costs() -> Iterable[Sequence[str]]:
    names = [f"parity under {NOTIONS[notion].abbreviation}" for notion in DEFAULT_NOTIONS]
    yield ["run", "best accuracy", *names]
    for run, (task, name) in RUNS.items():
        table = pd.read_csv(FOLDERS / run / task / "costs.csv").query("method == 'dst'")
        cells = {row["notion"]: _points(row, "parity_cost") for _, row in table.iterrows()}
        best = _points(table.iloc[0], "best_accuracy")
        yield [name, best, *(cells.get(notion, "not run") for notion in DEFAULT_NOTIONS)]


def order(run: str) -> Iterable[Sequence[str]]:
    cells = _differences(run)
    yield [ABOVE, *cells.columns]
    for method, row in cells.iterrows():
        yield [str(method), *row]


def order_after_fine_tuning() -> Iterable[Sequence[str]]:
    """Of the methods and notions that both runs of CelebA have."""
    runs = {"frozen": _differences("celeba"), "fine-tuned": _differences("celeba-fine-tuned")}
    columns = [(notion, kind) for notion in runs["fine-tuned"].columns for kind in runs]
    yield [ABOVE, *(f"{notion}, {kind}" for notion, kind in columns)]
    for method in runs["fine-tuned"].index:
        yield [method, *(runs[kind][notion][method] for notion, kind in columns)]


def first_table(run: str) -> Iterable[Sequence[str]]:
    """Each method's point in Table 1, beside the published one."""
    table = pd.read_csv(FOLDERS / run / "table1.csv")
    yield ["accuracy at its gap", *(NOTIONS[notion].abbreviation for notion in DEFAULT_NOTIONS)]
    for method, rows in table.groupby("method", sort=False):
        cells = {row["notion"]: _point(row) for _, row in rows.iterrows()}
        yield [method_name(str(method), LIMITS), *(cells[notion] for notion in DEFAULT_NOTIONS)]


def _claims(run: str) -> pd.DataFrame:
    """Those about the run's own task."""
    task, _ = RUNS[run]
    claims = pd.read_csv(FOLDERS / run / "claims.csv", dtype={"section": str})
    return claims[claims["task"] == task]


def _differences(run: str) -> pd.DataFrame:
    """Each curve's difference from U-FaTE's DST, with the highest under the first notion on top."""
    table = pd.read_csv(FOLDERS / run / "comparison.csv")
    table = table[~table["sees_labels"] & (table["method"] != table["reference"])]
    cells = table.set_index(["method", "notion"]).apply(_difference, axis="columns").unstack()
    notions = [notion for notion in DEFAULT_NOTIONS if notion in cells]
    ranked = table[table["notion"] == notions[0]].sort_values(DIFFERENCE, ascending=False)
    return cells.loc[ranked["method"], notions].rename(
        index=lambda method: method_name(method, LIMITS),
        columns=lambda notion: NOTIONS[notion].abbreviation,
    )


def _verdict(claim: pd.Series) -> str:
    scale, decimals = _unit(claim)
    value, low, high = (
        _number(scale * claim[end], decimals) for end in ("statistic", "low", "high")
    )
    verdict = claim["verdict"]
    if verdict != "unresolved":
        verdict = f"**{verdict}**"
    return f"{verdict}: {value} ({low} to {high})"


def _holds_if(claim: pd.Series) -> str:
    scale, _ = _unit(claim)
    return range_text(scale * claim["accepted_low"], scale * claim["accepted_high"])


def _unit(claim: pd.Series) -> tuple[int, int]:
    """Its scale and decimals. Every statistic but a correlation is shown in points."""
    return (1, 2) if "correlation" in claim["measure"] else (100, 1)


def _difference(row: pd.Series) -> str:
    excludes_zero = row[f"{DIFFERENCE}_low"] * row[f"{DIFFERENCE}_high"] > 0
    text = _points(row, DIFFERENCE)
    return f"**{text}**" if excludes_zero else text


def _point(row: pd.Series) -> str:
    text = f"{_number(100 * row['accuracy'])} at {_number(100 * row['unfairness'])}"
    if row["unconstrained"]:
        text += UNCONSTRAINED
    elif not row["meets_rule"]:
        text += BEYOND_SHARE
    if pd.notna(row["published_accuracy"]):
        text += f" [{100 * row['published_accuracy']:g} at {100 * row['published_unfairness']:g}]"
    return text


def _points(row: pd.Series, column: str) -> str:
    value, low, high = (_number(100 * row[column + end]) for end in ENDS)
    return f"{value} ({low} to {high})"


def _number(value: float, decimals: int = 1) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−").replace("inf", "∞")


TABLES: dict[str, Callable[[], Iterable[Sequence[str]]]] = {
    "counts": counts,
    "costs": costs,
    "main": partial(verdicts, HEADLINE, "above every|DPV: the tight.*20|tight.*40|LST falls"),
    "methods": partial(verdicts, HEADLINE, "best accuracy|the range|stable"),
    "limits": partial(verdicts, HEADLINE, "DPV: U-FaTE's.*20|U-FaTE's.*40|together"),
    "models": partial(verdicts, ["celeba"], r"^6\.[34]"),
    "fairface": partial(verdicts, ["fairface"], ""),
    "fine-tuned": partial(verdicts, ["celeba-fine-tuned"], ""),
    "table 1": partial(first_table, "fairface"),
    **{f"order on {run}": partial(order, run) for run in COMPLETE},
    "order after fine-tuning": order_after_fine_tuning,
}

if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text("utf-8")), "utf-8")
