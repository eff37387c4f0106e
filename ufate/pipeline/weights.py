"""The cap on the models whose weights are on disk.

Snakemake's `temp` cannot cap them, since it runs every download that finds a free core. Nor can a
resource, which ends with its job and is evaluated only once. So the scheduler is offered a `fetch`
job only while there is room for its model.
"""

import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

WEIGHTS, FETCHED = "weights", "fetched"


def cap_weights(scheduler: Any, zoo: Path, downloaded: Collection[str], cap: int) -> None:
    """Fetches run one at a time. A model that is not `downloaded` is the user's, and is free."""
    select = scheduler.job_selector

    def select_within_cap(_: object) -> Any:
        # All ready jobs: a sample of them might hold nothing but fetches that must wait.
        ready, running = scheduler.open_jobs, scheduler.running
        in_use = {slug for slug in _models("embed", [*ready, *running]) if slug in downloaded}

        def fits(job: Any) -> bool:
            slug = job.wildcards.model
            return len(in_use) < cap or slug in in_use or slug not in downloaded

        offered = [job for job in ready if job.name != "fetch"]
        if not any(_models("fetch", running)):
            fetches = (job for job in ready if job.name == "fetch" and fits(job))
            offered += sorted(fetches, key=lambda job: -job.priority)[:1]
        selected = select(offered)
        for slug in _models("fetch", selected):
            if slug in downloaded:
                _keep_only(zoo, in_use | {slug})
        return selected

    scheduler.job_selector = select_within_cap


def _models(rule: str, jobs: Iterable[Any]) -> Iterator[str]:
    members = (member for job in jobs for member in (job if job.is_group() else [job]))
    return (job.wildcards.model for job in members if job.name == rule)


def _keep_only(zoo: Path, slugs: Collection[str]) -> None:
    for folder in (zoo / WEIGHTS).glob("*"):
        if folder.name not in slugs:
            # A failed job leaves its note, by which the next run would skip the fetch.
            for note in (zoo / FETCHED).glob(f"{folder.name}.*.json"):
                note.unlink()
            shutil.rmtree(folder)
