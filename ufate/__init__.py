"""How much accuracy must fairness cost on a task, and how far is a model from that limit?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ufate.fairness.scoring import unfairness
    from ufate.frontier.data_space import data_space_tradeoff, data_space_tradeoffs
    from ufate.frontier.distances import distance
    from ufate.frontier.label_space import label_space_tradeoff
    from ufate.frontier.tradeoff import Tradeoff
    from ufate.kernel.encoders import fair_encoders
    from ufate.methods.estimator import UFaTE

__version__ = "0.1.0"
__all__ = [
    "Tradeoff",
    "UFaTE",
    "data_space_tradeoff",
    "data_space_tradeoffs",
    "distance",
    "fair_encoders",
    "label_space_tradeoff",
    "unfairness",
]

# Imported on first use, because torch takes seconds and scoring doesn't need it.
_MODULES = {
    "Tradeoff": "ufate.frontier.tradeoff",
    "UFaTE": "ufate.methods.estimator",
    "data_space_tradeoff": "ufate.frontier.data_space",
    "data_space_tradeoffs": "ufate.frontier.data_space",
    "distance": "ufate.frontier.distances",
    "fair_encoders": "ufate.kernel.encoders",
    "label_space_tradeoff": "ufate.frontier.label_space",
    "unfairness": "ufate.fairness.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'ufate' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
