"""A training's state after its latest epoch, from which a killed job goes on."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from ufate.core import storage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    identity: storage.Header  # all that decides the training: settings, code, inputs, device

    def save(self, state: list[Tensor], epoch: int) -> None:
        tensors = dict(enumerate(state)) | {"random": torch.get_rng_state()}
        arrays = {str(name): tensor.cpu().numpy() for name, tensor in tensors.items()}
        storage.write_arrays(self.path, arrays, {"identity": self._text, "epoch": epoch})

    def restore(self, state: list[Tensor]) -> int:
        """Copy the stored state into these live tensors, and return the epochs that are done."""
        if not self.path.exists():
            return 0
        arrays, header = storage.read_arrays(self.path)
        if header["identity"] != self._text:
            log.info("The checkpoint is of other settings, code or inputs: starting afresh.")
            return 0
        for index, tensor in enumerate(state):
            tensor.copy_(torch.from_numpy(arrays[str(index)]))
        torch.set_rng_state(torch.from_numpy(arrays["random"]))
        log.info("Resuming after epoch %d.", header["epoch"])
        return header["epoch"]

    @property
    def _text(self) -> str:
        return json.dumps(self.identity, sort_keys=True)
