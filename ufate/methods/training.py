"""The one training loop."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import CosineAnnealingLR

from ufate.checks import check_positive, check_whole
from ufate.methods.checkpoint import Checkpoint
from ufate.methods.kernel.dependence import MIN_ROWS
from ufate.methods.rows import Rows

# These set the batch size if none is given. Large batches would leave a small table too few steps.
STEPS_PER_EPOCH = 80
SMALLEST_BATCH = 32
LARGEST_BATCH = 512

log = logging.getLogger(__name__)


class Method(nn.Module):
    """A representation, `forward(rows)`, and the loss that trains it."""

    sees_labels = False  # whether `forward` reads Y or S, as only an oracle may

    def start(self, rows: Rows) -> None:
        """Called before the first epoch, without gradients."""

    def loss(self, batch: Rows) -> Tensor:
        raise NotImplementedError

    def trained_parameters(self) -> Iterator[Tensor]:
        """The weights that the loss moves."""
        return self.parameters()

    def optimizers(self) -> list[Optimizer]:
        """Any optimisers that it steps itself, for weights outside `trained_parameters`."""
        return []

    def end_epoch(self) -> None:
        """Called after each epoch."""

    def finish(self, rows: Rows) -> None:
        """Called after the last epoch, without gradients."""

    def classify(self, z: Tensor, fitted: Tensor) -> Tensor:
        """Logits by its own head, for `scored_by: head`. `fitted` is Z of its training rows."""
        head = getattr(self, "head", None)
        if not isinstance(head, nn.Module):
            raise ValueError(
                f"{type(self).__name__} has no head to be scored by. Give it a module named "
                "`head`, or a method `classify`."
            )
        return head(z)

    @torch.no_grad()
    def represent(self, rows: Rows) -> np.ndarray:
        width = self(rows[:1]).shape[1]
        # Filled in place: small results kept between large temporaries fragment the heap.
        z = np.empty((len(rows), width), dtype=np.float32)
        done = 0
        for chunk in rows.chunks():
            z[done : done + len(chunk)] = self(chunk).cpu().numpy()
            done += len(chunk)
        return z


M = TypeVar("M", bound=Method)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int | None  # None sizes the batches by the rows
    learning_rate: float
    weight_decay: float

    def __post_init__(self) -> None:
        check_whole(1, epochs=self.epochs)
        if self.batch_size is not None:
            check_whole(2 * MIN_ROWS, batch_size=self.batch_size)
        check_positive(learning_rate=self.learning_rate)
        if self.weight_decay != 0:
            check_positive(weight_decay=self.weight_decay)

    def n_batches(self, rows: int) -> int:
        batch_size = self.batch_size
        if batch_size is None:
            batch_size = min(max(rows // STEPS_PER_EPOCH, SMALLEST_BATCH), LARGEST_BATCH)
        return math.ceil(rows / batch_size)


def train(
    build: Callable[[], M],
    rows: Rows,
    schedule: Schedule,
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> M:
    """Build a model and train it. Every draw follows from the seed."""
    check_whole(0, seed=seed)
    device = rows.y.device
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(int(seed))
        model = build().to(device)
        with torch.no_grad():
            # In training mode, so that batch normalisation gives what the first step will see.
            model.train().start(rows)
        has_trained_parameters = next(model.trained_parameters(), None) is not None
        if has_trained_parameters:
            optimise(model, rows, schedule, checkpoint)
        with torch.no_grad():
            model.eval().finish(rows)
    return model


def optimise(
    model: Method, rows: Rows, schedule: Schedule, checkpoint: Checkpoint | None = None
) -> None:
    n_batches = schedule.n_batches(len(rows))
    optimizer = AdamW(
        model.trained_parameters(),
        lr=schedule.learning_rate,
        weight_decay=schedule.weight_decay,
        fused=True,
    )
    annealing = CosineAnnealingLR(optimizer, schedule.epochs * n_batches)
    parts = [model, annealing, optimizer, *model.optimizers()]
    epochs_done = checkpoint.restore(parts) if checkpoint else 0
    for epoch in range(epochs_done + 1, schedule.epochs + 1):
        if rows.y.is_cuda:
            # Dropout uses the GPU's generator. Reseeded each epoch, it needs no checkpoint.
            torch.cuda.manual_seed(int(torch.initial_seed()) * schedule.epochs + epoch)
        total_loss = torch.zeros((), device=rows.y.device)
        for batch in rows.shuffled(n_batches):
            loss = model.loss(batch)
            take_step(optimizer, loss)
            annealing.step()
            total_loss += loss.detach()
        # Checked once an epoch, so that a GPU never waits for the answer.
        if not total_loss.isfinite():
            raise FloatingPointError(
                f"The loss is not finite in epoch {epoch}. Try a lower learning_rate."
            )
        model.end_epoch()
        if checkpoint:
            checkpoint.save(parts, epoch)
        log.info("epoch %d of %d: loss %.4f", epoch, schedule.epochs, total_loss / n_batches)


def take_step(optimizer: Optimizer, loss: Tensor) -> None:
    """Only the optimiser's weights get a gradient, whatever others the loss depends on."""
    optimizer.zero_grad()
    loss.backward(inputs=optimizer.param_groups[0]["params"])
    optimizer.step()
