"""Fair encoders of fixed features."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ufate.core.checks import (
    check_choice,
    check_lambda,
    check_lengths,
    check_positive,
    check_whole,
    listing,
)
from ufate.core.labels import (
    Labels,
    as_frame,
    encode_classes,
    plain_values,
    positive_class,
    warn_if_reordered,
)
from ufate.core.threads import one_thread
from ufate.kernel.device import choose_device
from ufate.kernel.features import BANDWIDTH_ROWS, RandomFeatures
from ufate.kernel.moments import Moments
from ufate.kernel.problem import Problem, encode_sensitive
from ufate.kernel.solver import Solver

CHUNK_ROWS, ROWS_PER_FEATURE = 2048, 4
PRECISIONS = {"float32": torch.float32, "float64": torch.float64}


@dataclass(frozen=True, eq=False)
class FairEncoder:
    """Z = (random_features(x) − mean) · directions, with a column for each class but one."""

    lam: float
    random_features: RandomFeatures
    mean: Tensor
    directions: Tensor
    columns: list[Any] | None  # if it was fitted on a DataFrame

    def __call__(self, features: Any) -> np.ndarray:
        if self.columns and (given := _columns(features)) and given != self.columns:
            raise ValueError(
                f"features must have the columns {listing(self.columns)}, in that order."
            )
        matrix = _as_matrix(features)
        if matrix.shape[1] != (width := len(self.random_features.centre)):
            raise ValueError(f"features has {matrix.shape[1]} columns; the encoder takes {width}.")
        z = np.empty((len(matrix), self.directions.shape[1]))
        for rows, phi in _stream(self.random_features, matrix):
            z[rows] = ((phi - self.mean) @ self.directions).cpu().numpy()
        return z


def fair_encoders(
    features: Any,
    y: Any,
    *,
    sensitive_features: Any,
    notion: str,
    lambdas: Iterable[float],
    rff_dim: int = 1000,
    gamma: float = 1e-4,
    seed: int = 0,
    pos_label: Any = None,
    sensitive_kernel: str = "categorical",
    precision: str = "float32",
    device: str = "cpu",
) -> list[FairEncoder]:
    """Theorem 1 on fixed features: an encoder for each λ, in order, from one pass over the rows.

    Args:
        features: A numeric matrix, one row an example. Columns should share a scale.
        y: The target labels.
        sensitive_features: The groups. Several columns mean their intersection.
        notion: "dp", "eo" or "eoo".
        lambdas: Weights of fairness against utility, each in [0, 1).
        rff_dim: The number D of random Fourier features.
        gamma: The ridge γ of eq. 9.
        seed: Fixes the random features.
        pos_label: The positive class, which "eo" needs unless it is evident.
        sensitive_kernel: "categorical", or "gaussian" for one numeric column such as age.
        precision: Of the random features and their products. Sums and solves are in float64.
        device: "cpu", "cuda" or "auto".
    """
    lambdas = list(lambdas) if isinstance(lambdas, Iterable) else []
    if not lambdas:
        raise ValueError("lambdas must be a list of at least one λ.")
    for lam in lambdas:
        check_lambda(lam)
    check_positive(gamma=gamma)
    check_choice("precision", precision, PRECISIONS)
    where = choose_device(device)
    matrix, classes = _as_matrix(features), encode_classes(y)
    groups = encode_sensitive(sensitive_features, sensitive_kernel)
    check_lengths(features=matrix, y=classes, sensitive_features=groups)
    warn_if_reordered(features, y, sensitive_features)
    check_whole(len(classes.names), rff_dim=rff_dim)
    check_whole(0, seed=seed)
    problem = Problem.of(
        classes,
        groups,
        notion=notion,
        positive=positive_class(classes.names, pos_label),
        sensitive_kernel=sensitive_kernel,
        device=where,
    )

    random_features = _draw_features(matrix, rff_dim, int(seed), where, PRECISIONS[precision])
    moments = _moments(random_features, matrix, classes, groups)
    solver, mean = Solver(moments, problem, gamma), moments.mean
    return [
        FairEncoder(lam, random_features, mean, solver.directions(lam), _columns(features))
        for lam in lambdas
    ]


def _columns(features: Any) -> list[Any] | None:
    return list(as_frame(features, "features").columns) if hasattr(features, "columns") else None


def _as_matrix(features: Any) -> np.ndarray:
    features = plain_values(features)
    matrix = np.asarray(features)
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise ValueError(f"features must be a matrix of rows × columns, not {matrix.shape}.")
    return matrix


def _as_tensor(rows: np.ndarray, device: torch.device) -> Tensor:
    try:
        numbers = rows.astype(np.float32 if rows.dtype == np.float32 else np.float64, order="C")
    except (ValueError, TypeError) as error:
        raise ValueError(f"features must be numeric: {error}") from error
    if not np.isfinite(numbers).all():
        raise ValueError("features has missing or infinite values.")
    return torch.from_numpy(numbers).to(device)


def _draw_features(
    matrix: np.ndarray, dim: int, seed: int, device: torch.device, dtype: torch.dtype
) -> RandomFeatures:
    size = min(len(matrix), BANDWIDTH_ROWS)
    sample = matrix[np.random.default_rng(seed).choice(len(matrix), size, replace=False)]
    random_features = RandomFeatures(matrix.shape[1], dim, torch.Generator().manual_seed(seed))
    random_features.to(device, dtype).calibrate(_as_tensor(sample, device))
    return random_features


def _moments(random_features: RandomFeatures, matrix: np.ndarray, y: Labels, s: Labels) -> Moments:
    where, dim = random_features.phases.device, len(random_features.phases)

    def of_rows(start: int, end: int) -> Moments:
        moments = Moments(len(y.names), len(s.names), dim, where)
        for rows, phi in _stream(random_features, matrix[start:end]):
            y_codes, s_codes = (
                torch.tensor(labels.codes[start:end][rows], dtype=torch.int64, device=where)
                for labels in (y, s)
            )
            moments.update(phi, y_codes, s_codes, overwrite=True)
        return moments

    # Threads do best on rows of their own, given enough to be worth a Gram matrix each.
    threads = torch.get_num_threads() if where.type == "cpu" else 1
    if threads == 1 or len(matrix) < threads * dim * ROWS_PER_FEATURE:
        return of_rows(0, len(matrix))
    ends = [len(matrix) * part // threads for part in range(threads + 1)]
    torch.set_num_threads(1)
    try:
        with one_thread(), ThreadPoolExecutor(threads) as pool:
            moments, *others = pool.map(of_rows, ends, ends[1:])
    finally:
        torch.set_num_threads(threads)
    for other in others:
        moments.merge(other)
    return moments


def _stream(random_features: RandomFeatures, matrix: np.ndarray) -> Iterator[tuple[slice, Tensor]]:
    for start in range(0, len(matrix), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        yield rows, random_features(_as_tensor(matrix[rows], random_features.phases.device))
