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
    """The class named by "package.module:Name". The module may also be in the working folder."""
    module_name, _, class_name = target.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = import_module(module_name)
    except Exception as error:  # whatever the user's own code raises
        raise ValueError(
            f"Could not import {module_name!r}, from the installed packages or from {Path.cwd()}. "
            f"{type(error).__name__}: {error}"
        ) from error
    if not hasattr(module, class_name):
        classes = dict(inspect.getmembers(module, inspect.isclass))
        check_choice(f"The class in {module_name}", class_name, classes)
    method_class = getattr(module, class_name)
    if inspect.isclass(method_class) and (is_network(method_class) or _is_estimator(method_class)):
        return method_class
    raise ValueError(
        f"{target} must be a subclass of ufate.methods.training.Method, or a class with the "
        "methods fit and predict."
    )


def is_network(method_class: type) -> bool:
    """Whether it is a `Method`. Asking `issubclass` would import torch for an estimator too."""
    return any(base.__module__ == "ufate.methods.training" for base in method_class.__mro__)


def taken(function: Callable[..., Any], **offered: Any) -> dict[str, Any]:
    """Those of the offered arguments that the function's signature names."""
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in parameters}


def constructor_arguments(estimator_class: type, run: Mapping[str, Any]) -> dict[str, Any]:
    """The user's options, and those of the run's settings that the constructor has a name for."""
    of_run = taken(
        estimator_class,
        lam=run["lam"],
        notion=run["notion"],
        seed=run["seed"],
        random_state=run["seed"],
    )
    return of_run | run["options"]


def check_options(target: str, options: Mapping[str, Any], n_lambdas: int) -> None:
    """Raises now if the class cannot take its options, so that the first job does not."""
    method_class = load_class(target)
    run = {"lam": 0, "notion": "dp", "seed": 0, "options": options}
    try:
        if is_network(method_class):
            inspect.signature(method_class).bind("extractor", "problem", lam=0, **options)
        else:
            inspect.signature(method_class).bind(**constructor_arguments(method_class, run))
    except TypeError as error:
        raise ValueError(f"{target} cannot be built from its settings: {error}.") from error
    if n_lambdas > 1 and not is_network(method_class) and not taken(method_class, lam=0):
        raise ValueError(f"{target} has several lambdas, but its constructor takes no `lam`.")


def _is_estimator(method_class: type) -> bool:
    return hasattr(method_class, "fit") and hasattr(method_class, "predict")


def one_hot_matrix(task: Task, protocol: str) -> np.ndarray:
    """A table's scaled numbers, and a column for each of its categories."""
    encoder = TableEncoder.fit(task.features[task.fitting_rows(protocol)])
    tokens, numbers = encoder(task.features)
    matrix = np.zeros((len(tokens), encoder.n_tokens), np.float32)
    np.put_along_axis(matrix, tokens, 1, axis=1)
    return np.hstack([numbers, matrix])


def decide(task: Task, x: np.ndarray, settings: Mapping[str, Any]) -> tuple[Codes, dict[str, Any]]:
    """Fits a user's estimator. Returns its class code for every row, and the run's labels."""
    estimator_class = load_class(settings["class"])
    fitting = task.fitting_rows(settings["protocol"])
    recoding = _positive_class_as_one(task)
    y = recoding[task.y.codes]
    s = task.s.codes.astype(np.int64)

    np.random.seed(settings["seed"])  # noqa: NPY002  for an estimator that draws from this stream
    estimator = estimator_class(**constructor_arguments(estimator_class, settings))
    estimator.fit(x[fitting], y[fitting], **taken(estimator.fit, sensitive_features=s[fitting]))
    group_argument = taken(estimator.predict, sensitive_features=s)
    predicted = np.asarray(estimator.predict(x, **group_argument)).squeeze()
    if predicted.shape != y.shape or not np.isin(predicted, recoding).all():
        raise ValueError(
            f"{settings['class']}.predict must give a class code from 0 to {len(recoding) - 1} for "
            f"each of the {len(y):,} rows. It gave an array of shape {predicted.shape}, with "
            f"{listing(predicted.ravel()[:3].tolist())}."
        )

    labels = {key: settings[key] for key in RUN_LABELS}
    labels["sees_labels"] = bool(group_argument)
    return recoding[predicted.astype(int)].astype(task.y.codes.dtype), labels


def _positive_class_as_one(task: Task) -> np.ndarray:
    """A new code for each class, since fairness libraries take 1 for the positive one.

    It swaps two codes, so applying it again undoes it.
    """
    recoding = np.arange(len(task.y.names))
    positive = task.target.positive
    if positive is not None:
        recoding[positive] = 1
        recoding[1] = positive
    return recoding
