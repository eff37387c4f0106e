"""The steps of `snakemake check` that run where Snakemake does."""

import shutil
import subprocess
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ufate import storage
from ufate.data.download import size_at
from ufate.data.registry import DATASETS, DOWNLOADED
from ufate.methods.registry import REFERENCE
from ufate.pipeline.command import File, Files, Int, Json
from ufate.pipeline.plan import Plan
from ufate.pipeline.workload import Workload
from ufate.pipeline.zoo_plan import ZooPlan

MARKS = {True: "ok", False: "FAILED", None: "note"}
ON_THE_HUB = "timm/resnet18.a1_in1k"  # any model's weights show whether the hub can be reached


class CheckResult(NamedTuple):
    passed: bool | None  # None: there was nothing to pass
    text: str


def partition(
    out: File, account: Json, name: Json, mem_mb: Json, runtime: Json, threads: Int, gpus: Int
) -> None:
    """Whether Slurm would run a job that asks for this. If not, no job of the check is queued."""
    results = []
    if name is not None:  # as under a profile for Slurm
        asked = {"partition": name, "account": account, "mem": mem_mb, "time": runtime}
        asked |= {"cpus-per-task": threads, "gpus": gpus}
        options = [f"--{key}={value}" for key, value in asked.items() if value]
        command = ["sbatch", "--test-only", *options, "--wrap=true"]
        answer = subprocess.run(command, capture_output=True, text=True)
        job = f"a job {'with' if gpus else 'without'} a GPU ({' '.join(options)})"
        if answer.returncode:
            raise ValueError(
                f"Slurm would not run {job}: {' '.join(answer.stderr.split())}. Correct the "
                "profile's account or partitions, or lower the job's needs under set-resources."
            )
        results.append(CheckResult(True, f"Slurm would run {job}."))
    storage.write_header(out, {"results": results})


def report(config: Json, files: Files) -> None:
    """The last file is the GPU job's."""
    parts = [storage.read_header(path) for path in files]
    workload, measured = Workload(plan := Plan(config), ZooPlan(plan)), parts[-1]
    results = [CheckResult(*each) for part in parts for each in part["results"]]
    reached, to_download, images = _inputs(workload)
    needs = {
        Path(config["results"]): workload.result_bytes(images, measured["bytes"]),
        Path(config["downloads"]): to_download,
    }
    results += [*reached, *_disk(needs)]
    for passed, text in results:
        print(f"{MARKS[passed]:8}{text}")
    unit, total = "GPU-hours" if measured["device"] == "cuda" else "hours on the CPU", 0.0
    print(f"\nThe whole plan, from these measurements:\n{'':32}{'jobs':>7}{unit:>18}")
    for name, jobs, seconds in _work(workload, measured):
        total += (hours := (jobs * measured["start_up"] + seconds) / 3600)
        print(f"{name:32}{jobs:7,}{hours:18,.2f}")
    print(f"{'in all':39}{total:18,.2f}")
    if failed := sum(result.passed is False for result in results):
        raise ValueError(f"{failed} of the checks above failed.")


def _inputs(workload: Workload) -> tuple[list[CheckResult], int, int]:
    """Also the bytes still to download, and those of the images' files."""
    plan, config = workload.plan, workload.plan.config
    results, to_download, images = [], 0, 0
    for task in {plan.source_name(task): task for task in config["tasks"]}.values():
        source = plan.source(task)
        place = Path(source["path"] or Path(config["downloads"], plan.download_name(task)))
        if source["dataset"] in DOWNLOADED and not place.exists():
            loader = import_module(DATASETS[source["dataset"]][0])
            try:
                remotes = loader.remotes(config["mirror"], **source["options"])
                size = sum(size_at(remote.url) for remote in remotes)
            except ValueError as error:
                results.append(CheckResult(False, " ".join(str(error).split())))
                continue
            to_download += size
            results.append(CheckResult(size > 0, f"{task} has {_amount(size)} to download."))
        else:
            size = sum(path.stat().st_size for path in place.rglob("*") if path.is_file())
            results.append(CheckResult(True, f"The data of {task} is on disk."))
        images += size * plan.has_images(task)
    backbone = config["image_extractor"]["pretrained"] and any(
        map(plan.fine_tunes, config["tasks"])
    )
    if backbone or any(not model.path for model in workload.zoo.embedded.values()):
        from huggingface_hub import hf_hub_url  # tables need no hub

        try:
            size_at(hf_hub_url(ON_THE_HUB, "model.safetensors"))
            results.append(CheckResult(True, "The hub's models can be reached."))
        except ValueError as error:
            results.append(CheckResult(False, str(error)))
    return results, to_download, images


def _disk(needs: dict[Path, float]) -> Iterator[CheckResult]:
    """Folders on one disk share its room."""
    disks: dict[int, list[tuple[Path, Path]]] = {}
    for folder in needs:
        nearest = next(filter(Path.exists, [folder.resolve(), *folder.resolve().parents]))
        disks.setdefault(nearest.stat().st_dev, []).append((folder, nearest))
    for folders in disks.values():
        need, free = sum(needs[each] for each, _ in folders), shutil.disk_usage(folders[0][1]).free
        names = " and ".join(f"{folder}/" for folder, _ in folders)
        yield CheckResult(
            need <= free,
            f"The whole plan needs about {_amount(need)} in {names}, where {_amount(free)} is "
            "free. A quota may allow less.",
        )


def _work(workload: Workload, measured: storage.Header) -> Iterator[tuple[str, int, float]]:
    """Each kind of GPU job, with their number and their seconds in all."""
    plan = workload.plan
    for task, seconds in measured["seconds"].items():
        for method, jobs in sorted(workload.training_jobs(task).items()):
            yield f"{task}: {method}", jobs, jobs * seconds[method]
        if plan.fine_tunes(task):
            folds = plan.config["posterior"]["image_folds"]
            yield f"{task}: evidence", 1, (folds - 1) * seconds[REFERENCE]
    if models := [each for each in workload.zoo.embedded.values() if each.library != "embeddings"]:
        reading, network = measured["embedding"]
        reading *= not plan.config["zoo"]["decode_once"]
        # On a GPU the next batch is read while this one is embedded.
        each = (max(reading, network * m.size) * workload.embedded_images(m.slug) for m in models)
        jobs = sum(len(set(map(plan.source_name, workload.zoo.tasks_of(m.slug)))) for m in models)
        yield "the zoo (rough: by model size)", jobs, sum(each)


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
