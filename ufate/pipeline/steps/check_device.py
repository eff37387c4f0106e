"""The GPU job of `snakemake check`: whether the device computes as the CPU does, and how fast."""

import io
import math
import tempfile
import time
from collections.abc import Callable, Iterator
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
from ufate.methods.extractors import EmbeddingExtractor
from ufate.methods.kernel.encoders import fair_encoders
from ufate.methods.registry import REFERENCE
from ufate.methods.rows import Rows
from ufate.methods.runs import Inputs
from ufate.methods.training import Method, Schedule, optimise, train
from ufate.pipeline.command import File, Json
from ufate.pipeline.plan import Config, Plan
from ufate.pipeline.steps.check import CheckResult
from ufate.pipeline.workload import TYPICAL_WIDTH, Workload, nvidia_smi
from ufate.pipeline.zoo_plan import ZooPlan
from ufate.zoo import encoder
from ufate.zoo.catalogue import Model

CPU = torch.device("cpu")
# Of the trainings that are compared.
STEPS = 3
SMALL_BATCH = 32
# The most by which a device's results may differ from the CPU's, as a share of their spread.
# A card passes images through their backbone in bfloat16.
TOLERANCES = {"solver": 0.01, "features": 0.01, "table": 0.05, "embeddings": 0.05, "images": 0.5}
MIN_SECONDS = 0.2  # of a timing
FEW_ROWS = 8  # a timing of so few gives the cost that does not grow with the rows
YARDSTICK = "resnet50.a1_in1k"  # other pretrained models' times are scaled from its, by their size


def check_device(out: File, config: Json) -> None:
    start_up = time.process_time()
    device, results = usable_device(config["device"])
    plan = Plan(config)
    workload = Workload(plan, ZooPlan(plan))
    if device != CPU:
        results.append(_agreement("the solver", "solver", solver_difference(device)))
    seconds: dict[str, dict[str, float]] = {task: {} for task in config["tasks"]}
    sizes: dict[str, dict[str, float]] = {task: {} for task in config["tasks"]}
    with tempfile.TemporaryDirectory() as folder:
        embedding = []
        if workload.zoo.embedded:
            embedding = _embedding_seconds(workload, Path(folder), device)
        torch.set_num_threads(1)  # as in a training job
        for task in config["tasks"]:
            methods = set(workload.training_jobs(task))
            if plan.fine_tunes(task):
                methods.add(REFERENCE)  # the posterior's networks are like the reference's
            for method in sorted(methods):
                run = TrialRun(workload, task, method, Path(folder))
                if device != CPU:
                    difference = run.difference(device)
                    results.append(_agreement(f"{method} on {task}", run.kind, difference))
                seconds[task][method], sizes[task][method] = run.cost(device)
    header = {
        "results": results,
        "device": device.type,
        "start_up": start_up,
        "seconds": seconds,
        "bytes": sizes,
        "embedding": embedding,
    }
    storage.write_header(out, header)


def _agreement(name: str, kind: str, difference: float) -> CheckResult:
    tolerance = TOLERANCES[kind]
    return CheckResult(
        difference <= tolerance,
        f"The results of {name} differ from the CPU's by {difference:.2%} of their spread "
        f"({tolerance:.0%} may).",
    )


def usable_device(wanted: str) -> tuple[torch.device, list[CheckResult]]:
    """The CPU, unless the card works with this torch."""
    instead = "So no GPU was tried, and the times below are the CPU's."
    if wanted == "cpu":
        return CPU, [CheckResult(None, f"The config's device is cpu. {instead}")]
    cards = nvidia_smi("name", "driver_version")
    if not cards and not torch.cuda.is_available():
        passed = False if wanted == "cuda" else None
        return CPU, [CheckResult(passed, f"This job has no GPU. {instead}")]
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
    y = generator.integers(2, size=4000)
    s = generator.integers(3, size=4000)
    # The class shifts the first two columns, and the group shifts them all.
    x = generator.normal(size=(4000, 8)) + np.outer(y, np.arange(8) < 2) + s[:, None] / 2

    def encoded_on(where: torch.device) -> np.ndarray:
        encoders = fair_encoders(
            x, y, sensitive_features=s, notion="eoo", lambdas=[0.5], device=where.type
        )
        return encoders[0](x)

    return _difference(encoded_on(CPU), encoded_on(device))


class TrialRun:
    """One method on one task, as its jobs will run it, but for made-up images and weights."""

    def __init__(self, workload: Workload, task: str, method: str, folder: Path) -> None:
        self._settings = workload.settings(task, method)
        self.kind = self._settings["inputs"]
        self._n_rows = workload.rows(task).used
        self._n_fitted = workload.fitted_rows(task, method)
        self._schedule = Schedule(**self._settings["training"])
        self._batch_size = math.ceil(self._n_fitted / self._schedule.n_batches(self._n_fitted))
        if workload.plan.has_images(task):
            self._task = _made_up_task()
            self._settings["sensitive_kernel"] = "categorical"
        else:
            self._task = Task.load(workload.task_file(task))
        self._inputs = self._trial_inputs(workload.plan.network(task)["extractor"], folder)

    def _trial_inputs(self, extractor: Config, folder: Path) -> Inputs:
        """A table's real ones, or else random ones that tell the class."""
        task = self._task
        generator = np.random.default_rng(0)
        if self.kind == "features":
            features = generator.normal(size=(len(task), extractor["width"]))
            features[:, 0] += task.y.codes
            return Inputs.of_features(features.astype(np.float32))
        if self.kind == "embeddings":
            features = generator.normal(size=(len(task), TYPICAL_WIDTH))
            embedded = with_embeddings(task, features + task.y.codes[:, None])
            return Inputs.of_table(
                embedded, self._settings["protocol"], extractor, EmbeddingExtractor
            )
        if self.kind == "images":
            np.save(folder / "pixels.npy", _made_up_images(task, self._settings["size"]))
            untrained = extractor | {"pretrained": False}
            return Inputs.of_images(task, folder / "pixels.npy", untrained)
        return Inputs.of_table(task, self._settings["protocol"], extractor)

    def difference(self, device: torch.device) -> float:
        """Between the CPU's representation and the device's, after a few steps of training.

        It is taken on unseen rows: a solver fits its few training rows even if their features are
        noise.
        """
        schedule = replace(self._schedule, epochs=1, batch_size=SMALL_BATCH)
        order = torch.from_numpy(np.random.default_rng(0).permutation(len(self._task)))
        n_seen = min(STEPS * SMALL_BATCH, 3 * len(order) // 4)
        seen = order[:n_seen]
        unseen = order[n_seen : 2 * n_seen]

        def represented_on(where: torch.device) -> np.ndarray:
            rows = self._inputs.rows(self._task, where)
            model = train(partial(self._built, where), rows[seen], schedule, seed=0)
            return model.represent(rows[unseen])

        return _difference(represented_on(CPU), represented_on(device))

    def cost(self, device: torch.device) -> tuple[float, float]:
        """A job's seconds, and the bytes that it stores."""
        if self.kind == "images" and device == CPU:
            # A CPU takes as long for each of a few images as for each of many.
            batch_size = 2 * FEW_ROWS
            steps = 1
        else:
            batch_size = self._batch_size
            steps = 20
        rows = self._sample(batch_size * steps, device)
        model = self._built(device).to(device)
        one_epoch = replace(self._schedule, epochs=1, batch_size=batch_size)

        with torch.no_grad():
            model.train().start(rows)
        seconds = 0.0
        has_trained_parameters = next(model.trained_parameters(), None) is not None
        if has_trained_parameters:
            run_epoch = partial(optimise, model, schedule=one_epoch)
            seconds += self._schedule.epochs * _extrapolated(run_epoch, rows, self._n_fitted)
        with torch.no_grad():
            seconds += _extrapolated(model.eval().finish, rows, self._n_fitted)
        seconds += _extrapolated(model.represent, rows, self._n_rows)

        weight_bytes = sum(tensor.nbytes for tensor in model.state_dict().values())
        row_bytes = model.represent(rows[:2])[0].nbytes + 1  # its Z, and its decision
        return seconds, weight_bytes + row_bytes * self._n_rows

    def _built(self, device: torch.device) -> Method:
        return runs.build(self._task, self._inputs, self._settings, device)

    def _sample(self, n: int, device: torch.device) -> Rows:
        chosen = np.random.default_rng(0).integers(len(self._task), size=n)
        return self._inputs.rows(self._task, device)[torch.from_numpy(chosen)]


def _made_up_task(n: int = 128) -> Task:
    places = np.arange(n)
    return task_of_arrays({IMAGE_COLUMN: places}, places % 2, places % 7, test_rows=0)


def _made_up_images(task: Task, side: int) -> np.ndarray:
    """Patches of colour, which tell the class."""
    colours = np.random.default_rng(0).integers(128, size=(len(task), 8, 8, 3))
    colours[..., 0] += 100 * task.y.codes[:, None, None]
    stretched = np.arange(side) * 8 // side
    return colours.astype(np.uint8)[:, stretched][:, :, stretched]


def _embedding_seconds(workload: Workload, folder: Path, device: torch.device) -> list[float]:
    """The seconds that an image takes to read, and in a network for each million parameters."""
    from ufate.zoo import timm_models  # tables need no timm

    def as_jpeg(pixels: np.ndarray) -> tuple[str, bytes]:
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG")
        return "", file.getvalue()

    yardstick = timm_models.load(Model("timm", YARDSTICK), device, pretrained=False)
    batch_size = 8 if device == CPU else workload.plan.config["zoo"]["batch_size"]
    images = _made_up_images(_made_up_task(), side=320)  # between CelebA's and FairFace's
    archive.write_archive(map(as_jpeg, images), folder / "images")

    def batches() -> Iterator[torch.Tensor]:
        return encoder.cropped(yardstick.crop, archive.encoded(folder / "images"), batch_size)

    batch = next(batches())
    reading_seconds = _seconds(lambda: list(batches()))
    with torch.inference_mode():
        network_seconds = _seconds(lambda: yardstick.images(batch.to(device)).cpu())
    return [reading_seconds / len(images), network_seconds / len(batch) / yardstick.parameters]


def _difference(expected: np.ndarray, actual: np.ndarray) -> float:
    """The root mean square of their difference, as a share of the expected values' spread."""
    variance = max(expected.var(axis=0).mean(), 1e-12)
    return float(np.sqrt(np.mean((actual - expected) ** 2) / variance))


def _extrapolated(work: Callable[[Rows], object], rows: Rows, n_rows: int) -> float:
    """The seconds that the work would take on `n_rows`, from timings on a few and on all `rows`."""
    on_few = _seconds(partial(work, rows[:FEW_ROWS]))
    on_all = _seconds(partial(work, rows))
    return on_few + max(on_all - on_few, 0) * (n_rows - FEW_ROWS) / (len(rows) - FEW_ROWS)


def _seconds(work: Callable[[], object]) -> float:
    """The mean time of a call. The first is left out, since a card chooses its kernels in it."""
    work()
    start = time.perf_counter()
    calls = 0
    spent = 0.0
    while spent < MIN_SECONDS or calls == 0:
        work()
        calls += 1
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        spent = time.perf_counter() - start
    return spent / calls
