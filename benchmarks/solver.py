"""The solver's time and memory on synthetic features of the size of the paper's census task."""

import math
import sys
from functools import partial

import numpy as np
import scipy.linalg
import torch
import typer
from threadpoolctl import threadpool_limits

import ufate
from benchmarks.timing import best_times, in_own_process, peak_megabytes, seconds, verdict
from ufate.methods.kernel.encoders import CHUNK_ROWS, FairEncoder

ROWS, FEATURES, DIM, GAMMA = 75_745, 128, 1000, 1e-4
LAMBDAS = np.linspace(0, 0.95, 20).tolist()

Data = tuple[np.ndarray, np.ndarray, np.ndarray]


def synthetic(rows: int) -> Data:
    generator = np.random.default_rng(0)
    x = generator.standard_normal((rows, FEATURES), dtype=np.float32)
    return x, (x[:, 0] + x[:, 1] > 0).astype(np.int64), np.digitize(x[:, 1], [-1, 0, 1])


def ours(data: Data, device: str) -> list[FairEncoder]:
    x, y, s = data
    encoders = ufate.fair_encoders(
        x, y, sensitive_features=s, notion="dp", lambdas=LAMBDAS, gamma=GAMMA, device=device
    )
    encoders[-1].directions.cpu()  # waits for a GPU
    return encoders


def bare(x: np.ndarray, chunk_rows: int, device: str) -> None:
    """The random features and their Gram product in float32, and nothing else."""
    frequencies = torch.randn(FEATURES, DIM, device=device) / math.sqrt(FEATURES)
    phases, gram = torch.rand(DIM, device=device), torch.zeros(DIM, DIM, device=device)
    for chunk in torch.from_numpy(x).split(chunk_rows):
        phi = torch.addmm(phases, chunk.to(device), frequencies).cos_()
        gram.addmm_(phi.T, phi)
    gram.cpu()


def dense(data: Data, encoder: FairEncoder) -> list[float]:
    """Seconds to form one λ's dense matrices in float64, and to solve them; checks the answer."""
    x, y, s = data
    found = {}

    def form() -> None:
        phi = encoder.random_features(torch.from_numpy(x).to(encoder.mean.device)).cpu().double()
        phi -= phi.mean(dim=0)
        a, m = (phi.T @ torch.nn.functional.one_hot(torch.tensor(v)).double() for v in (y, s))
        a, m = (side / torch.linalg.matrix_norm(side, ord=2) for side in (a, m))
        found["b"] = ((1 - encoder.lam) * a @ a.T - encoder.lam * m @ m.T).numpy()
        found["c"] = (phi.T @ phi / len(x) + GAMMA * torch.eye(DIM)).numpy()

    def solve() -> None:
        found["u"] = scipy.linalg.eigh(found["b"], found["c"])[1][:, -1:]

    times = [seconds(form), seconds(solve)]
    angle = scipy.linalg.subspace_angles(found["u"], encoder.directions.cpu().numpy())[0]
    print(f"angle between our direction and the dense one: {angle:.1e} rad")
    return times


def megabytes_beyond_input(rows: int) -> float:
    ours(synthetic(2 * CHUNK_ROWS), "cpu")  # loads the libraries' code and work buffers
    data = synthetic(rows)
    before, peak = peak_megabytes(lambda: ours(data, "cpu"))
    return peak - before


def on_one_thread(data: Data) -> float:
    """Our time over that of the bare products."""
    jobs = (partial(bare, data[0], rows, "cpu") for rows in (CHUNK_ROWS, ROWS))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        solver, *floors = best_times(lambda: ours(data, "cpu"), *jobs)
    torch.set_num_threads(threads)
    return solver / min(floors)


def main(device: str = "cpu") -> None:
    small, large = synthetic(ROWS), synthetic(10 * ROWS)
    solver, chunked, at_once, tenfold = best_times(
        lambda: ours(small, device),
        lambda: bare(small[0], CHUNK_ROWS, device),
        lambda: bare(small[0], ROWS, device),
        lambda: ours(large, device),
    )
    floor = min(chunked, at_once)
    print(f"{len(LAMBDAS)} λ: {solver:.2f} s; bare products: {floor:.2f} s")
    form, solve = dense(small, ours(small, device)[10])
    print(f"dense, a λ: {form:.2f} s to form the matrices and {solve:.2f} s to solve them")
    print(f"dense from scratch for each λ / ours: {len(LAMBDAS) * (form + solve) / solver:.1f}")
    print(f"dense with its matrices shared / ours: {(form + len(LAMBDAS) * solve) / solver:.1f}")

    memory = in_own_process(megabytes_beyond_input, [ROWS, 10 * ROWS])
    print(
        f"memory beyond the input: {memory[0]:.1f} MB, and {memory[1]:.1f} MB at ten times the rows"
    )
    met = [
        verdict("time / bare products", solver / floor, 0.75),
        verdict("the same on one thread of the CPU", on_one_thread(small), 0.75),
        verdict("time at ten times the rows", tenfold / solver, 11),
        verdict("memory at ten times the rows", round(memory[1] / memory[0], 2), 1),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
