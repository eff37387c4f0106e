"""The GPU job of `snakemake check`: whether the device computes as the CPU does, and how fast."""

import io
import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from ufate import storage
from ufate.data import archive
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.builder import with_embeddings
from ufate.inputs.task import IMAGE_COLUMN, Task
from ufate.methods import runs
from ufate.methods.kernel.encoders import fair_encoders
from ufate.methods.registry import REFERENCE
from ufate.methods.rows import Rows
from ufate.methods.runs import Inputs
from ufate.methods.training import Method, Schedule, optimise, train
from ufate.pipeline.command import File, Json
from ufate.pipeline.plan import Plan
from ufate.pipeline.steps.check import CheckResult
from ufate.pipeline.workload import TYPICAL_WIDTH, Workload, nvidia_smi
from ufate.pipeline.zoo_plan import ZooPlan
from ufate.zoo import encoder
from ufate.zoo.catalogue import Model

CPU = torch.device("cpu")
STEPS, SMALL_BATCH = 3, 32  # of the trainings that are compared
# The most by which a device's results may differ from the CPU's, as a share of their spread.
# A card passes images through their backbone in bfloat16.
TOLERANCES = {"solver": 0.01, "features": 0.01, "table": 0.05, "embeddings": 0.05, "images": 0.5}
MIN_SECONDS, FEW_ROWS = 0.2, 8  # of a timing
YARDSTICK = "resnet50.a1_in1k"  # other pretrained models' times are scaled from its, by their size


def check_device(out: File, config: Json) -> None:
    start_up = time.process_time()
    where, results = usable_device(config["device"])
    workload = Workload(plan := Plan(config), ZooPlan(plan))
    differences = {} if where == CPU else {("the solver", "solver"): solver_difference(where)}
    seconds: dict[str, dict[str, float]] = {task: {} for task in config["tasks"]}
    sizes: dict[str, dict[str, float]] = {task: {} for task in config["tasks"]}
    with tempfile.TemporaryDirectory() as folder:
        embedding = _embedding(workload, Path(folder), where) if workload.zoo.embedded else []
        torch.set_num_threads(1)  # as in a training job
        for task in config["tasks"]:
            # An image task's posterior takes networks like the reference's.
            methods = {*workload.training_jobs(task), *[REFERENCE] * plan.fine_tunes(task)}
            for method in sorted(methods):
                run = TrialRun(workload, task, method, Path(folder))
                if where != CPU:
                    differences[f"{method} on {task}", run.kind] = run.difference(where)
                seconds[task][method], sizes[task][method] = run.cost(where)
    for (name, kind), found in differences.items():
        text = f"The results of {name} differ from the CPU's by {found:.2%} of their spread"
        results.append(
            CheckResult(found <= TOLERANCES[kind], f"{text} ({TOLERANCES[kind]:.0%} may).")
        )
    measured = {"start_up": start_up, "seconds": seconds, "bytes": sizes, "embedding": embedding}
    storage.write_header(out, {"results": results, "device": where.type} | measured)


def usable_device(wanted: str) -> tuple[torch.device, list[CheckResult]]:
    """The CPU, unless the card works with this torch."""
    instead = "So no GPU was tried, and the times below are the CPU's."
    if wanted == "cpu":
        return CPU, [CheckResult(None, f"The config's device is cpu. {instead}")]
    if not (cards := nvidia_smi("name", "driver_version")) and not torch.cuda.is_available():
        return CPU, [CheckResult(wanted != "cuda" and None, f"This job has no GPU. {instead}")]
    pair = f"torch {torch.__version__}, built for CUDA {torch.version.cuda}, on {cards[:1]}"
    try:
        square = torch.eye(8, device="cuda")
        torch.linalg.cholesky(square.double() @ square.double()).sum().item()
        torch.conv2d(square[None], square[None, None]).sum().item()
    except (RuntimeError, AssertionError) as error:  # the second is a CPU build's
        fix = "docs/clusters.md says which torch suits which driver and card."
        reason = str(error).strip().splitlines()[0]
        return CPU, [CheckResult(False, f"{pair} does not work: {reason}. {fix} {instead}")]
    return torch.device("cuda"), [CheckResult(True, f"{pair} works.")]


def solver_difference(device: torch.device) -> float:
    generator = np.random.default_rng(0)
    y, s = generator.integers(2, size=4000), generator.integers(3, size=4000)
    x = generator.normal(size=(4000, 8)) + np.outer(y, np.arange(8) < 2) + s[:, None] / 2
    fit = partial(fair_encoders, x, y, sensitive_features=s, notion="eoo", lambdas=[0.5])
    return _difference(*(fit(device=where.type)[0](x) for where in (CPU, device)))


class TrialRun:
    """One method on one task, as its jobs will run it, but for made-up images and weights."""

    def __init__(self, workload: Workload, task: str, method: str, folder: Path) -> None:
        self._settings = settings = workload.settings(task, method)
        self._rows, self._fitted = workload.rows(task).used, workload.fitted_rows(task, method)
        self._schedule, self.kind = Schedule(**settings["training"]), settings["inputs"]
        self._batch = math.ceil(self._fitted / self._schedule.n_batches(self._fitted))
        if workload.plan.has_images(task):
            self._task, self._settings["sensitive_kernel"] = _made_up_task(), "categorical"
        else:
            self._task = Task.load(workload.task_file(task))
        generator, extractor = np.random.default_rng(0), workload.plan.network(task)["extractor"]
        if self.kind == "features":
            features = generator.normal(size=(len(self._task), extractor["width"]))
            features[:, 0] += self._task.y.codes
            self._inputs = Inputs.of_features(features.astype(np.float32))
        elif self.kind == "embeddings":
            features = generator.normal(size=(len(self._task), TYPICAL_WIDTH))
            embedded = with_embeddings(self._task, features + self._task.y.codes[:, None])
            self._inputs = Inputs.of_table(embedded, settings["protocol"], extractor)
        elif self.kind == "images":
            np.save(folder / "pixels.npy", _made_up_images(self._task, settings["size"]))
            untrained = extractor | {"pretrained": False}
            self._inputs = Inputs.of_images(self._task, folder / "pixels.npy", untrained)
        else:
            self._inputs = Inputs.of_table(self._task, settings["protocol"], extractor)

    def difference(self, device: torch.device) -> float:
        """Between the representations after a few steps, of rows that those did not see. A
        solver fits its own few rows whatever their features, even if those are noise."""
        brief, found = replace(self._schedule, epochs=1, batch_size=SMALL_BATCH), []
        order = torch.from_numpy(np.random.default_rng(0).permutation(len(self._task)))
        seen = min(STEPS * SMALL_BATCH, 3 * len(order) // 4)
        for where in (CPU, device):
            rows = self._inputs.rows(self._task, where)
            model = train(partial(self._built, where), rows[order[:seen]], brief, 0)
            found.append(model.represent(rows[order[seen : 2 * seen]]))
        return _difference(*found)

    def cost(self, device: torch.device) -> tuple[float, float]:
        """A job's seconds, and the bytes that it stores."""
        # A CPU is as slow for each of a few images as for each of many.
        slow = self.kind == "images" and device == CPU
        batch, steps = (2 * FEW_ROWS, 1) if slow else (self._batch, 20)
        rows, model = self._some(batch * steps, device), self._built(device).to(device)

        def extrapolated(work: Callable[[Rows], object], n: int) -> float:
            few, many = (_seconds(partial(work, some)) for some in (rows[:FEW_ROWS], rows))
            return few + max(many - few, 0) * (n - FEW_ROWS) / (len(rows) - FEW_ROWS)

        with torch.no_grad():
            model.train().start(rows)
        epoch, seconds = replace(self._schedule, epochs=1, batch_size=batch), 0.0
        if next(model.trained_parameters(), None) is not None:
            each = extrapolated(lambda some: optimise(model, some, epoch), self._fitted)
            seconds = self._schedule.epochs * each
        with torch.no_grad():
            seconds += extrapolated(model.eval().finish, self._fitted)
        seconds += extrapolated(model.represent, self._rows)
        weights = sum(each.nbytes for each in model.state_dict().values())
        return seconds, weights + (model.represent(rows[:2])[0].nbytes + 1) * self._rows

    def _built(self, device: torch.device) -> Method:
        return runs.build(self._task, self._inputs, self._settings, device)

    def _some(self, n: int, device: torch.device) -> Rows:
        chosen = np.random.default_rng(0).integers(len(self._task), size=n)
        return self._inputs.rows(self._task, device)[torch.from_numpy(chosen)]


def _made_up_task(n: int = 128) -> Task:
    places = np.arange(n)
    return task_of_arrays({IMAGE_COLUMN: places}, places % 2, places % 7, test_rows=None)


def _made_up_images(task: Task, side: int) -> np.ndarray:
    """Patches of colour, which tell the class."""
    colours = np.random.default_rng(0).integers(128, size=(len(task), 8, 8, 3))
    colours[..., 0] += 100 * task.y.codes[:, None, None]
    stretched = np.arange(side) * 8 // side
    return colours.astype(np.uint8)[:, stretched][:, :, stretched]


def _embedding(workload: Workload, folder: Path, device: torch.device) -> list[float]:
    """The seconds that an image takes to read, and in a network for each million parameters."""
    from ufate.zoo import timm_models  # tables need no timm

    def encoded(pixels: np.ndarray) -> tuple[str, bytes]:
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG")
        return "", file.getvalue()

    own = timm_models.load(Model("timm", YARDSTICK), device, pretrained=False)
    size = 8 if device == CPU else workload.plan.config["zoo"]["batch_size"]
    images = _made_up_images(_made_up_task(), 320)  # between CelebA's and FairFace's
    archive.write_archive(map(encoded, images), folder / "images")
    batches = partial(encoder.cropped, own.crop, folder / "images", size, np.arange(len(images)))
    batch, reading = next(batches()), _seconds(lambda: list(batches()))
    with torch.inference_mode():
        network = _seconds(lambda: own.images(batch.to(device)).cpu())
    return [reading / len(images), network / len(batch) / own.parameters]


def _difference(expected: np.ndarray, found: np.ndarray) -> float:
    return float(
        np.sqrt(np.mean((found - expected) ** 2) / max(expected.var(axis=0).mean(), 1e-12))
    )


def _seconds(work: Callable[[], object]) -> float:
    """After a first call, in which a card chooses its kernels."""
    work()
    start, calls = time.perf_counter(), 0
    while (spent := time.perf_counter() - start) < MIN_SECONDS or not calls:
        work()
        calls += 1
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    return spent / calls
