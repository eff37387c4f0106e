"""The cap on the models whose weights are on disk. `patches.hold_back_fetches` enforces it."""

import shutil
from collections.abc import Collection, Set
from dataclasses import dataclass
from pathlib import Path

WEIGHTS, FETCHED = "weights", "fetched"


@dataclass(frozen=True)
class WeightsCap:
    """Models go by their slugs. `embedding` are those with an `embed` job that is ready or runs."""

    zoo: Path
    downloaded: Collection[str]  # any other model is the user's, and takes no room
    max_on_disk: int

    def has_room(self, model: str, embedding: Set[str]) -> bool:
        if model not in self.downloaded or model in embedding:
            return True
        in_use = [other for other in embedding if other in self.downloaded]
        return len(in_use) < self.max_on_disk

    def make_room(self, model: str, embedding: Set[str]) -> None:
        """Deletes the weights that no job needs, before this model is fetched."""
        if model not in self.downloaded:
            return
        for folder in (self.zoo / WEIGHTS).glob("*"):
            if folder.name == model or folder.name in embedding:
                continue
            # A failed job leaves its note, by which the next run would skip the fetch.
            for note in (self.zoo / FETCHED).glob(f"{folder.name}.*.json"):
                note.unlink()
            shutil.rmtree(folder)
