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


class _InputSizes(NamedTuple):
    results: list[CheckResult]
    bytes_to_download: int
    image_bytes: int  # of the images' files, whether downloaded yet or not


class _Work(NamedTuple):
    """One kind of GPU job."""

    name: str
    jobs: int
    seconds: float  # of them all


def partition(
    out: File, account: Json, name: Json, mem_mb: Json, runtime: Json, threads: Int, gpus: Int
) -> None:
    """Whether Slurm would run a job that asks for this. If not, no job of the check is queued."""
    results = []
    if name is not None:  # as under a profile for Slurm
        asked = {
            "partition": name,
            "account": account,
            "mem": mem_mb,
            "time": runtime,
            "cpus-per-task": threads,
            "gpus": gpus,
        }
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
    """Prints every check and the time that the plan needs. The last file is the GPU job's."""
    headers = [storage.read_header(path) for path in files]
    measured = headers[-1]
    plan = Plan(config)
    workload = Workload(plan, ZooPlan(plan))

    results = []
    for header in headers:
        results += [CheckResult(passed, text) for passed, text in header["results"]]
    inputs = _check_datasets(plan)
    results += inputs.results
    if _needs_hub(workload):
        results.append(_check_hub())
    needed_bytes = {
        Path(config["results"]): workload.result_bytes(inputs.image_bytes, measured["bytes"]),
        Path(config["downloads"]): inputs.bytes_to_download,
    }
    results += _check_disks(needed_bytes)

    for passed, text in results:
        print(f"{MARKS[passed]:8}{text}")
    _print_hours(workload, measured)
    n_failed = sum(result.passed is False for result in results)
    if n_failed:
        raise ValueError(f"{n_failed} of the checks above failed.")


def _check_datasets(plan: Plan) -> _InputSizes:
    """Whether each is on disk or can be downloaded."""
    config = plan.config
    results = []
    bytes_to_download = 0
    image_bytes = 0
    one_task_by_source = {plan.source_name(task): task for task in config["tasks"]}
    for task in one_task_by_source.values():
        source = plan.source(task)
        if source["path"]:
            place = Path(source["path"])
        else:
            place = Path(config["downloads"], plan.download_name(task))
        if source["dataset"] in DOWNLOADED and not place.exists():
            loader = import_module(DATASETS[source["dataset"]][0])
            try:
                remotes = loader.remotes(config["mirror"], **source["options"])
                size = sum(size_at(remote.url) for remote in remotes)
            except ValueError as error:
                results.append(CheckResult(False, " ".join(str(error).split())))
                continue
            bytes_to_download += size
            results.append(CheckResult(size > 0, f"{task} has {_amount(size)} to download."))
        else:
            size = sum(path.stat().st_size for path in place.rglob("*") if path.is_file())
            results.append(CheckResult(True, f"The data of {task} is on disk."))
        if plan.has_images(task):
            image_bytes += size
    return _InputSizes(results, bytes_to_download, image_bytes)


def _needs_hub(workload: Workload) -> bool:
    plan = workload.plan
    fine_tunes = any(plan.fine_tunes(task) for task in plan.config["tasks"])
    if fine_tunes and plan.config["image_extractor"]["pretrained"]:
        return True
    return any(not model.path for model in workload.zoo.embedded.values())


def _check_hub() -> CheckResult:
    from huggingface_hub import hf_hub_url  # tables need no hub

    try:
        size_at(hf_hub_url(ON_THE_HUB, "model.safetensors"))
    except ValueError as error:
        return CheckResult(False, str(error))
    return CheckResult(True, "The hub's models can be reached.")


def _check_disks(needed_bytes: dict[Path, float]) -> Iterator[CheckResult]:
    """Folders on one disk share its room."""
    folders_by_disk: dict[int, list[Path]] = {}
    for folder in needed_bytes:
        disk = _nearest_existing(folder).stat().st_dev
        folders_by_disk.setdefault(disk, []).append(folder)
    for folders in folders_by_disk.values():
        need = sum(needed_bytes[folder] for folder in folders)
        free = shutil.disk_usage(_nearest_existing(folders[0])).free
        names = " and ".join(f"{folder}/" for folder in folders)
        yield CheckResult(
            need <= free,
            f"The whole plan needs about {_amount(need)} in {names}, where {_amount(free)} is "
            "free. A quota may allow less.",
        )


def _nearest_existing(folder: Path) -> Path:
    path = folder.resolve()
    while not path.exists() and path != path.parent:
        path = path.parent
    return path


def _print_hours(workload: Workload, measured: storage.Header) -> None:
    unit = "GPU-hours" if measured["device"] == "cuda" else "hours on the CPU"
    print(f"\nThe whole plan, from these measurements:\n{'':32}{'jobs':>7}{unit:>18}")
    total_hours = 0.0
    for work in _work(workload, measured):
        hours = (work.jobs * measured["start_up"] + work.seconds) / 3600
        total_hours += hours
        print(f"{work.name:32}{work.jobs:7,}{hours:18,.2f}")
    print(f"{'in all':39}{total_hours:18,.2f}")


def _work(workload: Workload, measured: storage.Header) -> Iterator[_Work]:
    plan = workload.plan
    for task, seconds in measured["seconds"].items():
        for method, jobs in sorted(workload.training_jobs(task).items()):
            yield _Work(f"{task}: {method}", jobs=jobs, seconds=jobs * seconds[method])
        if plan.fine_tunes(task):
            folds = plan.config["posterior"]["image_folds"]
            yield _Work(f"{task}: evidence", jobs=1, seconds=(folds - 1) * seconds[REFERENCE])
    if any(model.library != "embeddings" for model in workload.zoo.embedded.values()):
        yield _zoo_work(workload, measured)


def _zoo_work(workload: Workload, measured: storage.Header) -> _Work:
    plan = workload.plan
    reading_seconds, seconds_per_million_parameters = measured["embedding"]  # of one image
    if plan.config["zoo"]["decode_once"]:
        reading_seconds = 0.0
    jobs = 0
    seconds = 0.0
    for model in workload.zoo.embedded.values():
        if model.library == "embeddings":
            continue
        sources = {plan.source_name(task) for task in workload.zoo.tasks_of(model.slug)}
        jobs += len(sources)
        # On a GPU the next batch is read while this one is embedded.
        per_image = max(reading_seconds, seconds_per_million_parameters * model.size)
        seconds += per_image * workload.embedded_images(model.slug)
    return _Work("the zoo (rough: by model size)", jobs=jobs, seconds=seconds)


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
