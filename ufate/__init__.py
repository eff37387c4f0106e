"""How much accuracy must fairness cost on a task, and how far is a model from that limit?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ufate.version import __version__ as __version__

if TYPE_CHECKING:
    from ufate.api.audit import Audit, audit
    from ufate.api.fair_classifier import FairClassifier
    from ufate.api.functions import (
        data_space_tradeoff,
        data_space_tradeoffs,
        label_space_tradeoff,
        unfairness,
    )
    from ufate.api.representation import UFaTE
    from ufate.api.study import Study
    from ufate.api.tradeoff import Tradeoff
    from ufate.methods.kernel.encoders import fair_encoders
    from ufate.metrics.distance import distance

__all__ = [
    "Audit",
    "FairClassifier",
    "Study",
    "Tradeoff",
    "UFaTE",
    "audit",
    "data_space_tradeoff",
    "data_space_tradeoffs",
    "distance",
    "fair_encoders",
    "label_space_tradeoff",
    "unfairness",
]

# Each is imported on first use, so that only the last two bring in torch.
_MODULES = {
    "Audit": "ufate.api.audit",
    "FairClassifier": "ufate.api.fair_classifier",
    "Study": "ufate.api.study",
    "Tradeoff": "ufate.api.tradeoff",
    "audit": "ufate.api.audit",
    "data_space_tradeoff": "ufate.api.functions",
    "data_space_tradeoffs": "ufate.api.functions",
    "distance": "ufate.metrics.distance",
    "label_space_tradeoff": "ufate.api.functions",
    "unfairness": "ufate.api.functions",
    "UFaTE": "ufate.api.representation",
    "fair_encoders": "ufate.methods.kernel.encoders",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'ufate' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
