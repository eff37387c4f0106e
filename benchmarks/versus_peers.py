"""The tight DST against fairlearn and OxonFair on the same held-out rows, each on one thread."""

import hashlib
import sys
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
import typer
from threadpoolctl import threadpool_limits

import ufate
from benchmarks import peers
from benchmarks.timing import verdict
from ufate.core import DEFAULT_NOTIONS, storage
from ufate.core.counts import Counts
from ufate.core.task import Task
from ufate.data import census
from ufate.limits.envelope import envelope
from ufate.tables.recipe import Recipe

KEPT = Path("results/benchmarks/peers")
SHARES = (0.05, 0.1, 0.15, 0.25, 0.5, 0.75, 1.0)


class Contest(NamedTuple):
    ours: ufate.Tradeoff
    rivals: list[np.ndarray]


def load(name: str, adult: Path, split: int) -> Task:
    shares = {"validation": 0.1, "test": 0.3, "seed": split}
    if name == "census":
        bands = [{"column": "AGEP", "bins": [25, 45, 65]}]
        recipe = Recipe(target="employed", sensitive=bands, sensitive_as_input=True)
        return recipe.task(census.load(), shares)
    table = pd.read_csv(adult).drop(columns="split", errors="ignore")
    table["income"] = table["income"].str.startswith(">")
    table = table.astype(
        dict.fromkeys(table.select_dtypes(["string", "object"]).columns, "category")
    )
    column = name.removeprefix("adult-")
    return Recipe(target="income", sensitive=[{"column": column}]).task(table, shares)


def peer_chances(task: Task, notion: str, peer: str) -> tuple[np.ndarray, float]:
    """Also the processor time, which is NaN for results kept from an earlier run."""
    test, x = task.rows("test"), task.features
    y, s = (labels.codes[~test].astype(np.int64) for labels in (task.y, task.s))
    path = kept_file(task, notion, peer)
    if path.exists():
        return storage.read_arrays(path)[0]["chances"], np.nan
    start = time.process_time()
    chances = np.array(list(peers.PEERS[peer](x[~test], y, s, x[test], notion)))
    storage.write_arrays(path, {"chances": chances}, {})
    return chances, time.process_time() - start


def kept_file(task: Task, notion: str, peer: str) -> Path:
    rows = task.features.assign(y=task.y.codes, s=task.s.codes, test=task.rows("test"))
    key = hashlib.sha256(rows.to_csv().encode() + Path(peers.__file__).read_bytes())
    return KEPT / f"{peer}-{version(peer)}-{notion}-{key.hexdigest()[:16]}.safetensors"


def peer_curve(task: Task, chances: np.ndarray, ours: ufate.Tradeoff) -> np.ndarray:
    """Their envelope is taken on the test rows, which favours them."""
    y, s = task.labels("test")
    tables = (Counts.of(y, s, np.column_stack([1 - each, each])) for each in chances.clip(0, 1))
    accuracy, unfairness, *_ = zip(
        *(ours.notion.score(t, ours.utility) for t in tables), strict=True
    )
    return envelope([0, *unfairness], [ours.height_at(0), *accuracy])


def compare(task: Task) -> tuple[list[Contest], dict[str, float]]:
    start = time.process_time()
    curves = ufate.data_space_tradeoffs(
        task.features,
        task.y.codes,
        sensitive_features=task.s.codes,
        test_rows=task.rows("test"),
        n_jobs=1,
    )
    seconds = {"ufate": time.process_time() - start} | dict.fromkeys(peers.PEERS, 0.0)
    contests = []
    for notion in DEFAULT_NOTIONS:
        rivals = []
        for peer in peers.PEERS:
            chances, spent = peer_chances(task, notion, peer)
            seconds[peer] += spent
            rivals.append(peer_curve(task, chances, curves[notion]))
        contests.append(Contest(curves[notion], rivals))
    return contests, seconds


def report(splits: Sequence[Contest]) -> bool:
    """Curves are averaged over the splits at the same levels, and then compared."""
    gap = np.mean([ours.unconstrained.unfairness for ours, _ in splits])
    floor = np.mean([ours.noise_floor for ours, _ in splits])

    def lead(levels: np.ndarray) -> np.ndarray:
        leads = [
            [ours.height_at(levels) - np.interp(levels, *rival) for rival in rivals]
            for ours, rivals in splits
        ]
        return 100 * np.mean(leads, axis=0).min(axis=0)

    print(f"{splits[0].ours.notion.name}: unconstrained gap {gap:.3f}, noise floor {floor:.3f}")
    print(
        "  lead in points, by share of that gap:",
        dict(zip(SHARES, lead(gap * np.array(SHARES)).round(2).tolist(), strict=True)),
    )
    start = max(gap / 4, 2 * floor)
    return verdict(
        f"  worst shortfall from {start:.3f} up", -lead(np.linspace(start, 1, 1000)).min(), 0.3
    )


def main(
    adult: Annotated[Path, typer.Argument(help="UCI Adult as one CSV file with a header.")],
    tasks: str = "census,adult-sex",
    splits: str = "0,1,2",
) -> None:
    met = []
    for name in tasks.split(","):
        with threadpool_limits(1):
            contests, times = zip(
                *(compare(load(name, adult, int(k))) for k in splits.split(",")), strict=True
            )
        print(f"\n{name}, against the better peer")
        met += [report(notion) for notion in zip(*contests, strict=True)]
        timed = pd.DataFrame(times).dropna()
        if timed.empty:
            print(f"The peers' results were all kept. To time them, delete {KEPT}.")
            continue
        print(
            f"seconds for three notions, over {len(timed)} split(s):",
            timed.mean().round(1).to_dict(),
        )
        met.append(
            verdict("our time / fairlearn's", timed["ufate"].sum() / timed["fairlearn"].sum(), 0.1)
        )
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
