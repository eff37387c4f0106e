"""Fair encoders of fixed features."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ufate.checks import check_choice, check_lambda, check_lengths, check_positive, check_whole
from ufate.inputs.arrays import table_of_arrays
from ufate.inputs.builder import make_audited
from ufate.inputs.features import FeatureParser
from ufate.inputs.frames import (
    as_frame,
    check_aligned,
    column_names,
    has_names,
    is_table,
    plain_values,
)
from ufate.methods.device import choose_device
from ufate.methods.kernel.features import BANDWIDTH_ROWS, RandomFeatures
from ufate.methods.kernel.moments import Moments
from ufate.methods.kernel.problem import Problem, is_continuous
from ufate.methods.kernel.solver import Solver
from ufate.metrics.labels import Labels
from ufate.runtime import one_thread

CHUNK_ROWS = 2048
ROWS_PER_FEATURE = 4  # the least for each thread, or one thread does all the rows
PRECISIONS = {"float32": torch.float32, "float64": torch.float64}


@dataclass(frozen=True, eq=False)
class FairEncoder:
    """Z = (random_features(x) − mean) · directions, with a column for each class but one."""

    lam: float
    random_features: RandomFeatures
    mean: Tensor
    directions: Tensor
    columns: list[str] | None  # if it was fitted to a table with names

    def __call__(self, features: Any) -> np.ndarray:
        matrix, _ = _as_matrix(features, self.columns)
        width = len(self.random_features.centre)
        if matrix.shape[1] != width:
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

    Example:
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> group = rng.integers(2, size=1000)
        >>> x = np.column_stack([rng.normal(size=1000) + group, group])
        >>> encoders = fair_encoders(
        ...     x, x[:, 0] > 0.5, sensitive_features=group, notion="dp", lambdas=[0, 0.99]
        ... )
        >>> [f"{abs(np.corrcoef(each(x)[:, 0], group)[0, 1]):.1f}" for each in encoders]
        ['0.5', '0.0']
    """
    lambdas = list(lambdas) if isinstance(lambdas, Iterable) else []
    if not lambdas:
        raise ValueError("lambdas must be a list of at least one λ.")
    for lam in lambdas:
        check_lambda(lam)
    check_positive(gamma=gamma)
    check_choice("precision", precision, PRECISIONS)
    torch_device = choose_device(device)
    check_aligned({"features": features, "y": y, "sensitive_features": sensitive_features})
    continuous = is_continuous(sensitive_kernel)
    table, spec = table_of_arrays(y, sensitive_features, pos_label=pos_label, continuous=continuous)
    task = make_audited(table, spec).task
    matrix, columns = _as_matrix(features)
    check_lengths(features=matrix, y=task.y)
    check_whole(len(task.y.names), rff_dim=rff_dim)
    check_whole(0, seed=seed)
    problem = Problem.of(task, notion, sensitive_kernel, torch_device)

    random_features = _draw_features(
        matrix, rff_dim, int(seed), torch_device, PRECISIONS[precision]
    )
    moments = _moments(random_features, matrix, task.y, task.s)
    solver = Solver(moments, problem, gamma)
    mean = moments.mean
    return [
        FairEncoder(
            lam=lam,
            random_features=random_features,
            mean=mean,
            directions=solver.directions(lam),
            columns=columns,
        )
        for lam in lambdas
    ]


def _as_matrix(
    features: Any, fitted_names: list[str] | None = None
) -> tuple[np.ndarray, list[str] | None]:
    """The matrix, and its columns' names if it has any. A matrix of numbers is not copied."""
    values = plain_values(features)
    if is_table(values):
        table = as_frame(values, "features")
        if has_names(table):
            given_names = column_names(table, "")
            names = fitted_names or given_names
            return _parsed_numbers(table.set_axis(given_names, axis=1), names), names
        array = np.asarray(table)
    else:
        array = np.asarray(values)
    if array.ndim != 2:
        raise ValueError(f"features must be a matrix of rows × columns, not {array.shape}.")
    if array.dtype.kind in "biuf" and array.shape[1] > 0:
        return array, None
    return _parsed_numbers(array, None), None


def _parsed_numbers(values: Any, names: list[str] | None) -> np.ndarray:
    """The named columns, or else all of them."""
    table = as_frame(values, "features").rename(columns=str).infer_objects()
    table = table.astype(dict.fromkeys(table.select_dtypes(bool), float))
    parser = FeatureParser(dict.fromkeys(names or table.columns, "number"))
    return parser(table).to_numpy(np.float64, na_value=np.nan)


def _as_tensor(rows: np.ndarray, device: torch.device) -> Tensor:
    numbers = rows.astype(np.float32 if rows.dtype == np.float32 else np.float64, order="C")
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
    device = random_features.phases.device
    dim = len(random_features.phases)

    def of_rows(start: int, end: int) -> Moments:
        moments = Moments(len(y.names), len(s.names), dim, device)
        for rows, phi in _stream(random_features, matrix[start:end]):
            y_codes = torch.tensor(y.codes[start:end][rows], dtype=torch.int64, device=device)
            s_codes = torch.tensor(s.codes[start:end][rows], dtype=torch.int64, device=device)
            moments.update(phi, y_codes, s_codes, overwrite=True)
        return moments

    # It is fastest to give each thread its own rows, if they are enough to pay for its Gram matrix.
    threads = torch.get_num_threads() if device.type == "cpu" else 1
    if threads == 1 or len(matrix) < threads * dim * ROWS_PER_FEATURE:
        return of_rows(0, len(matrix))
    edges = [len(matrix) * part // threads for part in range(threads + 1)]
    torch.set_num_threads(1)
    try:
        with one_thread(), ThreadPoolExecutor(threads) as pool:
            parts = list(pool.map(of_rows, edges[:-1], edges[1:]))
    finally:
        torch.set_num_threads(threads)
    total = parts[0]
    for part in parts[1:]:
        total.merge(part)
    return total


def _stream(random_features: RandomFeatures, matrix: np.ndarray) -> Iterator[tuple[slice, Tensor]]:
    for start in range(0, len(matrix), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        yield rows, random_features(_as_tensor(matrix[rows], random_features.phases.device))
