"""A training's state after its latest epoch, from which a killed job goes on."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ufate import storage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    """The `parts` are a model, its optimisers and their schedule: whatever has a `state_dict`."""

    path: Path
    identity: storage.Header  # all that decides the training: settings, code, inputs, device

    def save(self, parts: Sequence[Any], epoch: int) -> None:
        state = {"parts": [part.state_dict() for part in parts], "random": torch.get_rng_state()}
        stored = _as_arrays(state) | {"identity": self._identity_as_json, "epoch": epoch}
        storage.write_nested(self.path, stored)

    def restore(self, parts: Sequence[Any]) -> int:
        """Returns the number of epochs that are done."""
        if not self.path.exists():
            return 0
        stored = _as_tensors(storage.read_nested(self.path))
        if stored["identity"] != self._identity_as_json:
            log.info("The checkpoint is of other settings, code or inputs: starting afresh.")
            return 0
        for part, state in zip(parts, stored["parts"], strict=True):
            part.load_state_dict(state)
        torch.set_rng_state(stored["random"])
        log.info("Resuming after epoch %d.", stored["epoch"])
        return stored["epoch"]

    @property
    def _identity_as_json(self) -> str:
        return json.dumps(self.identity, sort_keys=True)


def _as_arrays(state: Any) -> Any:
    """The state with NumPy arrays for its tensors, since torch.save would write a pickle."""
    if isinstance(state, dict):
        return {key: _as_arrays(value) for key, value in state.items()}
    if isinstance(state, list):
        return [_as_arrays(item) for item in state]
    if isinstance(state, Tensor):
        return state.cpu().numpy()
    return state


def _as_tensors(stored: Any) -> Any:
    if isinstance(stored, dict):
        state = {}
        for key, value in stored.items():
            # JSON has made text of an optimiser's integer keys.
            original_key = int(key) if key.isdigit() else key
            state[original_key] = _as_tensors(value)
        return state
    if isinstance(stored, list):
        return [_as_tensors(item) for item in stored]
    if isinstance(stored, np.ndarray):
        return torch.from_numpy(stored)
    return stored
