"""What a study is asked to measure."""

from collections.abc import Sequence
from dataclasses import dataclass

from ufate.core import DEFAULT_NOTIONS
from ufate.core.notion import Notion
from ufate.core.task import Task


@dataclass(frozen=True)
class Options:
    notions: Sequence[str] = DEFAULT_NOTIONS
    gap: str = "max"
    distance_weight: float = 0.5

    def notions_of(self, task: Task) -> list[Notion]:
        """It fails if one is undefined on the task, so call it before the fitting too."""
        if not self.notions:
            raise ValueError("notions is empty.")
        return [
            Notion.of(name, *task.labels("test"), positive=task.positive, gap=self.gap)
            for name in dict.fromkeys(self.notions)
        ]
