"""A task's tables → report.html."""

from pathlib import Path

import pandas as pd

from ufate import storage
from ufate.report.page import page_of
from ufate.steps.command import OptionalFile, Settings, run


def page(
    out: Path, settings: Settings, leaderboard: OptionalFile = None, failures: OptionalFile = None
) -> None:
    tables = storage.read_csvs(out.parent, "curves", "costs", "groups", "distances")
    record = storage.read_header(out.with_name("provenance.json"))
    models, notes = tables.pop("distances"), record["task"]["notes"]
    if leaderboard and failures:
        models = pd.concat([models, storage.read_csv(leaderboard)], ignore_index=True)
        if failed := len(storage.read_csv(failures)):
            notes.append(f"Pretrained models missing: {failed:,}. failures.csv says why.")
    storage.write_text(out, page_of(out.parent.name, tables, models, record, notes))


if __name__ == "__main__":
    run(page)
