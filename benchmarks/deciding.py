"""How fast a classifier of the census decides new rows, against LightGBM and another checkout."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from lightgbm import LGBMClassifier

import ufate
from benchmarks.timing import verdict
from ufate.data import census

SINGLE_ROWS, TOLERANCE = 50, 0.2


def pace(classifier: Any, x: pd.DataFrame) -> dict[str, float]:
    def seconds(tables: list[pd.DataFrame]) -> float:
        start = time.process_time()
        for table in tables:
            classifier.predict(table)
        return time.process_time() - start

    singles = [x[row : row + 1] for row in range(SINGLE_ROWS)]
    many, one = (min(seconds(each) for _ in range(3)) for each in ([x], singles))
    return {"rows a second": len(x) / many, "ms for one row": 1000 * one / SINGLE_ROWS}


def paces() -> dict[str, dict[str, float]]:
    """It runs under either checkout."""
    x = census.load()
    y, s = x.pop("employed"), pd.cut(x["AGEP"], [-1, 24, 44, 64, 200], labels=False)
    curve = ufate.Study.fit(x, y, sensitive_features=s, notions=["dp"]).dst["dp"]
    kinds = {"randomised": False, "deterministic": True}
    classifiers = {
        name: curve.classifier(TOLERANCE, deterministic=on, cautious=False)
        for name, on in kinds.items()
    }
    return {name: pace(classifier, x) for name, classifier in classifiers.items()}


def main(
    against: Annotated[Path | None, typer.Option(help="A checkout of the last release.")] = None,
) -> None:
    ours = pd.DataFrame(paces()).T
    x = census.load()
    boosting = LGBMClassifier(n_jobs=1, verbose=-1).fit(
        x.drop(columns="employed"), x.pop("employed")
    )
    ours.loc["LightGBM"] = pd.Series(pace(boosting, x))
    print(ours.round(1))
    one_row = ours["ms for one row"]
    met = [verdict("one row, time / LightGBM's", one_row["deterministic"] / one_row["LightGBM"], 1)]
    if not against:
        sys.exit(not all(met))
    code = f"import json, runpy; print(json.dumps(runpy.run_path({__file__!r})['paces']()))"
    theirs = json.loads(
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=against, env=os.environ | {"PYTHONPATH": str(against)}
        )
    )
    print(f"{against}:\n{pd.DataFrame(theirs).T.round(1)}")
    shares = (ours / pd.DataFrame(theirs).T) ** [-1, 1]
    met += [verdict(f"time / theirs, {name}", share, 1.15) for name, share in shares.max().items()]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
