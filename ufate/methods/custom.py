"""A researcher's own class, which a config names as "package.module:Name", and an estimator's run.

Neither needs torch.
"""

import inspect
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ufate.checks import check_choice, listing
from ufate.inputs.encoder import TableEncoder
from ufate.inputs.task import Task
from ufate.metrics.labels import Codes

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


def one_hot_matrix(task: Task, protocol: str) -> np.ndarray:
    """A table's scaled numbers, and a column for each of its categories."""
    encoder = TableEncoder.fit(task.features[task.fitting_rows(protocol)])
    tokens, numbers = encoder(task.features)
    matrix = np.zeros((len(tokens), encoder.n_tokens), np.float32)
    np.put_along_axis(matrix, tokens, 1, axis=1)
    return np.hstack([numbers, matrix])


def decide(task: Task, x: np.ndarray, settings: Mapping[str, Any]) -> tuple[Codes, dict[str, Any]]:
    """A class code for every row, and the run's labels."""
    own, fitting = load_class(settings["class"]), task.fitting_rows(settings["protocol"])
    # Fairness libraries take 1 for the positive class.
    order = np.arange(len(task.y.names))
    if task.target.positive is not None:
        order[[1, task.target.positive]] = order[[task.target.positive, 1]]
    y, s = order[task.y.codes], task.s.codes.astype(np.int64)
    np.random.seed(settings["seed"])  # noqa: NPY002  for an estimator that draws from this stream
    estimator = own(**constructor_arguments(own, settings))
    estimator.fit(x[fitting], y[fitting], **taken(estimator.fit, sensitive_features=s[fitting]))
    groups = taken(estimator.predict, sensitive_features=s)
    decided = np.asarray(estimator.predict(x, **groups)).squeeze()
    if decided.shape != y.shape or not np.isin(decided, order).all():
        raise ValueError(
            f"{settings['class']}.predict must give a class code from 0 to {len(order) - 1} for "
            f"each of the {len(y):,} rows. It gave an array of shape {decided.shape}, with "
            f"{listing(decided.ravel()[:3].tolist())}."
        )
    labels = {key: settings[key] for key in RUN_LABELS} | {"sees_labels": bool(groups)}
    return order[decided.astype(int)].astype(task.y.codes.dtype), labels
