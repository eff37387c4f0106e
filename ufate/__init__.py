"""How much accuracy must fairness cost on a task, and how far is a model from that limit?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ufate.core.scoring import unfairness
    from ufate.kernel.encoders import fair_encoders
    from ufate.limits.data_space import data_space_tradeoff, data_space_tradeoffs
    from ufate.limits.label_space import label_space_tradeoff
    from ufate.limits.placement import distance
    from ufate.limits.tradeoff import Tradeoff
    from ufate.methods.estimator import UFaTE
    from ufate.study import Study
    from ufate.study.estimator import FairClassifier

__version__ = "0.2.0"
__all__ = [
    "FairClassifier",
    "Study",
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
    "FairClassifier": "ufate.study.estimator",
    "Study": "ufate.study",
    "Tradeoff": "ufate.limits.tradeoff",
    "UFaTE": "ufate.methods.estimator",
    "data_space_tradeoff": "ufate.limits.data_space",
    "data_space_tradeoffs": "ufate.limits.data_space",
    "distance": "ufate.limits.placement",
    "fair_encoders": "ufate.kernel.encoders",
    "label_space_tradeoff": "ufate.limits.label_space",
    "unfairness": "ufate.core.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'ufate' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
