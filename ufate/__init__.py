"""How much accuracy must fairness cost on a task, and how far is a model from that limit?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ufate.fairness.scoring import unfairness
    from ufate.frontier.distances import distance
    from ufate.kernel.encoders import fair_encoders
    from ufate.methods.estimator import UFaTE

__version__ = "0.1.0"
__all__ = ["UFaTE", "distance", "fair_encoders", "unfairness"]

# Imported on first use, because torch takes seconds and scoring doesn't need it.
_MODULES = {
    "UFaTE": "ufate.methods.estimator",
    "distance": "ufate.frontier.distances",
    "fair_encoders": "ufate.kernel.encoders",
    "unfairness": "ufate.fairness.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'ufate' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
