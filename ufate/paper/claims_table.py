"""The table of the paper's claims, and the count of its verdicts."""

import math

import pandas as pd

from ufate.paper.tables import PaperTable, reductions

VERDICTS = ("supported", "contradicted", "mixed", "unresolved", "not run")


def claims_table(data: pd.DataFrame) -> PaperTable:
    """The claims that were tested come first."""
    data = data.sort_values("verdict", key=lambda verdict: verdict == "not run", kind="stable")
    text = data[["section", "claim", "task", "measure"]].rename(columns=str.capitalize)
    finding_numbers = data.groupby(["finding", "task"], sort=False).ngroup() + 1
    text.insert(0, "Finding", finding_numbers.map(str))
    numbers = data[["statistic", "low", "high"]].to_numpy()
    text["Statistic (95% interval)"] = [_with_interval(*row) for row in numbers]
    text["Holds if"] = list(map(range_text, data["accepted_low"], data["accepted_high"]))
    verdicts = data["verdict"].mask(_by_construction(data), "supported by construction")
    text = text.assign(Verdict=verdicts, Note=data["note"])
    caption = (
        f"{_counted(data)} A claim is supported if its whole interval lies where the claim holds, "
        "and contradicted if none of it does. Accuracies and gaps are fractions."
    )
    for task, departures in data.groupby("task")["departures"].first().items():
        if departures:
            caption += f" Unlike the paper, {task} has {departures}."
    return PaperTable(data, text, caption + reductions(data))


def findings(data: pd.DataFrame) -> pd.Series:
    """The verdict of each finding and task, apart from what holds by construction."""

    def verdict(of_claims: pd.Series) -> str:
        tested = set(of_claims) - {"not run"}
        if not tested:
            return "not run"
        return tested.pop() if len(tested) == 1 else "mixed"

    return data[~_by_construction(data)].groupby(["finding", "task"])["verdict"].agg(verdict)


def _by_construction(data: pd.DataFrame) -> pd.Series:
    return data["by_construction"] & (data["verdict"] == "supported")


def _counted(data: pd.DataFrame) -> str:
    counts = findings(data).value_counts()
    listed = ", ".join(f"{counts[name]} {name}" for name in VERDICTS if name in counts)
    text = (
        f"The paper's {len(data)} claims come to {counts.sum()} distinct findings: {listed}. "
        "Claims that repeat one number, or test one statement in two ways, are one finding."
    )
    if "mixed" in counts:
        text += " It is mixed if their verdicts differ."
    n_by_construction = _by_construction(data).sum()
    if n_by_construction:
        text += f" The count leaves out the claims that hold by construction: {n_by_construction}."
    return text


def range_text(low: float, high: float) -> str:
    if low == -math.inf:
        text = f"at most {high:g}"
    elif high == math.inf:
        text = f"at least {low:g}"
    else:
        text = f"{low:g} to {high:g}"
    return text.replace("-", "−")


def _with_interval(value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return "-"
    ends = "no interval" if math.isnan(low + high) else f"{low:z.3f} to {high:z.3f}"
    return f"{value:z.3f} ({ends})".replace("-", "−").replace("inf", "∞")
