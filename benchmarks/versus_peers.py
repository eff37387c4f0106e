"""The tight DST against OxonFair and fairlearn on the same held-out rows, each on one thread."""

import hashlib
import sys
import time
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, NamedTuple, cast

import numpy as np
import pandas as pd
import typer
from threadpoolctl import threadpool_limits

import ufate
from benchmarks import peers
from benchmarks.tables import load
from benchmarks.timing import verdict
from ufate import storage
from ufate.frontier.curve import Curve
from ufate.frontier.dst import FairRules
from ufate.frontier.envelope import envelope
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import DEFAULT_NOTIONS

KEPT = Path("results/benchmarks/peers")
SHARES = (0.05, 0.1, 0.15, 0.25, 0.5, 0.75, 1.0)


class Entry(NamedTuple):
    table: str
    rows: int | None  # of a sample, if not all
    splits: int
    fairlearn_splits: int  # the first few, since each takes it up to ten minutes
    most_time: float | None = None  # as a multiple of OxonFair's


ENTRIES = {
    "census": Entry("census", None, 5, 1, most_time=1),
    "adult-sex": Entry("adult-sex", None, 10, 3, most_time=1.5),
    "income": Entry("income", None, 3, 0),
    "nhanes": Entry("nhanes", None, 10, 1),
    "census-6000": Entry("census", 6000, 10, 1),
    "adult-6000": Entry("adult-sex", 6000, 20, 5),
    "german": Entry("german", None, 20, 1),
}


class Contest(NamedTuple):
    ours: Curve
    rivals: dict[str, np.ndarray]


def peer_proba(task: Task, notion: str, peer: str) -> tuple[np.ndarray, float]:
    """Also the processor time, which is NaN for results kept from an earlier run."""
    test, x = task.rows("test"), task.features
    y, s = (labels.codes[~test].astype(np.int64) for labels in (task.y, task.s))
    path = kept_file(task, notion, peer)
    if path.exists():
        return storage.read_arrays(path)[0]["proba"], np.nan
    start = time.process_time()
    proba = np.array(list(peers.PEERS[peer](x[~test], y, s, x[test], notion)))
    storage.write_arrays(path, {"proba": proba}, {})
    return proba, time.process_time() - start


def kept_file(task: Task, notion: str, peer: str) -> Path:
    rows = task.features.assign(y=task.y.codes, s=task.s.codes, test=task.rows("test"))
    key = hashlib.sha256(rows.to_csv().encode() + Path(peers.__file__).read_bytes())
    return KEPT / f"{peer}-{version(peer)}-{notion}-{key.hexdigest()[:16]}.safetensors"


def peer_curve(task: Task, proba: np.ndarray, ours: Curve) -> np.ndarray:
    """Their envelope is taken on the test rows, which favours them."""
    y, s = task.labels("test")
    tables = (Counts.of(y, s, np.column_stack([1 - each, each])) for each in proba.clip(0, 1))
    accuracy, unfairness, *_ = zip(
        *(ours.notion.score(t, ours.utility) for t in tables), strict=True
    )
    return envelope([0, *unfairness], [ours.height_at(0), *accuracy])


def compare(task: Task, names: Sequence[str]) -> tuple[list[Contest], dict[str, float]]:
    start = time.process_time()
    fitted = ufate.data_space_tradeoffs(
        task.features,
        task.y.codes,
        sensitive_features=task.s.codes,
        test_rows=task.rows("test"),
        n_jobs=1,
    )
    # On the rows that score the peers.
    curves = {
        name: cast(FairRules, own.curve.classifiers).tradeoff("test", own.curve.costs)
        for name, own in fitted.items()
    }
    seconds = {"ufate": time.process_time() - start} | dict.fromkeys(names, 0.0)
    contests = []
    for notion in DEFAULT_NOTIONS:
        rivals = {}
        for peer in names:
            proba, spent = peer_proba(task, notion, peer)
            seconds[peer] += spent
            rivals[peer] = peer_curve(task, proba, curves[notion])
        contests.append(Contest(curves[notion], rivals))
    return contests, seconds


def report(splits: Sequence[Contest]) -> bool:
    """The leads over each peer are averaged over its splits, at the same levels."""
    gap = np.mean([ours.best.unfairness for ours, _ in splits])
    floor = np.mean([ours.noise_floor for ours, _ in splits])
    start = max(gap / 4, 2 * floor)
    levels = np.append(gap * np.array(SHARES), np.linspace(start, 1, 1000))
    print(f"{splits[0].ours.notion.name}: unconstrained gap {gap:.3f}, noise floor {floor:.3f}")
    met = []
    for peer in splits[0].rivals:
        leads = 100 * pd.DataFrame(
            ours.height_at(levels) - np.interp(levels, *rivals[peer])
            for ours, rivals in splits
            if peer in rivals
        )
        worst = leads.mean()[len(SHARES) :].idxmin()
        some = leads[[*range(len(SHARES)), worst]]
        shown = map("{:.2f} ± {:.2f}".format, some.mean(), some.sem())
        print(f"  lead over {peer}, {len(leads)} split(s):", " | ".join(shown))
        met.append(verdict(f"  worst shortfall from {start:.3f} up", -leads[worst].mean(), 0.3))
    return all(met)


def main(
    adult: Annotated[Path, typer.Argument(help="UCI Adult as one CSV file with a header.")],
    german: Path | None = None,
    nhanes: Path | None = None,
    income: Path | None = None,
    tasks: Annotated[str, typer.Option(help="By default, all whose files are given.")] = "",
    splits: Annotated[str, typer.Option(help="Their numbers, such as 0,1,2.")] = "",
    fairlearn: Annotated[bool, typer.Option(help="It takes most of the time.")] = True,
) -> None:
    warnings.simplefilter("ignore")
    files = {"german": german, "nhanes": nhanes, "income": income}
    given = [name for name, entry in ENTRIES.items() if files.get(entry.table, adult)]
    print(f"Leads are in points ± a standard error, at {SHARES} of the gap and at the worst level.")
    met = []
    for name in tasks.split(",") if tasks else given:
        entry, results = ENTRIES.get(name, Entry(name, None, 3, 3)), []
        for split in map(int, splits.split(",")) if splits else range(entry.splits):
            task = load(entry.table, files.get(entry.table, adult), split, entry.rows)
            slow_too = fairlearn and split < entry.fairlearn_splits
            with threadpool_limits(1):
                results.append(compare(task, ["oxonfair", *["fairlearn"] * slow_too]))
        contests, times = zip(*results, strict=True)
        print(f"\n{name}")
        met += [report(notion) for notion in zip(*contests, strict=True)]
        timed = pd.DataFrame(times)
        print("seconds for three notions:", timed.mean().dropna().round(1).to_dict(), flush=True)
        for peer, most in {"oxonfair": entry.most_time, "fairlearn": 0.1}.items():
            if most and peer in timed and len(both := timed[["ufate", peer]].dropna()):
                met.append(
                    verdict(f"our time / {peer}'s", both["ufate"].sum() / both[peer].sum(), most)
                )
    print(f"\nA peer whose results were kept is not timed. To time it, delete them from {KEPT}.")
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
