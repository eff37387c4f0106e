"""How much accuracy must fairness cost on a task, and how far is a model from that limit?"""

from typing import Any

import lazy_loader

from ufate.package import require

# __init__.pyi lists the names. Each is imported on first use, so that torch is only if needed.
_imported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in ("UFaTE", "fair_encoders", "load_run"):
        require("torch", f"ufate.{name}")
    return _imported(name)
