"""A researcher's own class, which a config names as "package.module:Name"."""

import inspect
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ufate.checks import check_choice

RUN_LABELS = ("method", "notion", "lam", "seed", "protocol")  # what tells one run from another


def load_class(target: str) -> Any:
    """It is looked for in the working folder too."""
    module, _, name = target.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = import_module(module)
    except Exception as error:  # whatever the user's own code raises
        raise ValueError(
            f"Could not import {module!r}, from the installed packages or from {Path.cwd()}. "
            f"{type(error).__name__}: {error}"
        ) from error
    if not hasattr(found, name):
        check_choice(
            f"The class in {module}", name, dict(inspect.getmembers(found, inspect.isclass))
        )
    if not (inspect.isclass(own := getattr(found, name)) and (is_network(own) or _estimates(own))):
        raise ValueError(
            f"{target} must be a subclass of ufate.methods.training.Method, or a class with the "
            "methods fit and predict."
        )
    return own


def is_network(own: type) -> bool:
    """Whether it is a `Method`. Asking `issubclass` would import torch for an estimator too."""
    return any(each.__module__ == "ufate.methods.training" for each in own.__mro__)


def taken(function: Callable[..., Any], **offered: Any) -> dict[str, Any]:
    """Those of the arguments that it names."""
    named = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in named}


def constructor_arguments(own: type, run: Mapping[str, Any]) -> dict[str, Any]:
    """An estimator's: its own options, and what it asks to know of the run."""
    offered = {key: run[key] for key in ("lam", "notion", "seed")} | {"random_state": run["seed"]}
    return taken(own, **offered) | run["options"]


def check_options(target: str, options: Mapping[str, Any], n_lambdas: int) -> None:
    """Now, and not in the first job."""
    own = load_class(target)
    run = {"lam": 0, "notion": "dp", "seed": 0, "options": options}
    try:
        if is_network(own):
            inspect.signature(own).bind("extractor", "problem", lam=0, **options)
        else:
            inspect.signature(own).bind(**constructor_arguments(own, run))
    except TypeError as error:
        raise ValueError(f"{target} cannot be built from its settings: {error}.") from error
    if n_lambdas > 1 and not (is_network(own) or taken(own, lam=0)):
        raise ValueError(f"{target} has several lambdas, but its constructor takes no `lam`.")


def _estimates(own: type) -> bool:
    return hasattr(own, "fit") and hasattr(own, "predict")
