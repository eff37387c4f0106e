"""Squared error on synthetic tasks with a known optimum: tightness, coverage, time and memory."""

import sys
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from joblib import Parallel, delayed
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import softmax

import ufate
from benchmarks.timing import best_times, in_own_process, peak_megabytes, verdict
from ufate.frontier.classifier import TableClassifier

NOISE = 0.7
SHARES = (1, 0.75, 0.5, 0.25, 0)  # of the gap


@dataclass(frozen=True)
class World:
    """Two columns are unit Gaussians around the group's centre, and four are noise. The target is
    a bent function of the first, plus a shift for the group, plus noise."""

    groups: int
    sees_groups: bool

    @property
    def prior(self) -> np.ndarray:
        return softmax(-0.3 * np.arange(self.groups))

    @property
    def centres(self) -> np.ndarray:
        return np.array([[0, 0], [1, 1], [0.5, -1], [-0.4, 0.8]])[: self.groups]

    def means(self, x: np.ndarray) -> np.ndarray:
        """[row, group]"""
        return x[:, :1] + 0.4 * np.sin(2 * x[:, :1]) + 0.3 * (np.arange(self.groups) % 2)

    def draw(self, rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        generator = np.random.default_rng([self.groups, seed])
        s, x = generator.choice(self.groups, rows, p=self.prior), generator.normal(size=(rows, 6))
        x[:, :2] += self.centres[s]
        y = self.means(x)[np.arange(rows), s] + generator.normal(0, NOISE, rows)
        table = pd.DataFrame(x).add_prefix("x")
        return table.assign(group=pd.Categorical(s)) if self.sees_groups else table, y, s

    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """On a grid of X: the mass [cell, group], and the target's mean [cell, group]."""
        first = np.linspace(-3.6, 4.4, 160 if self.sees_groups else 40)
        x = np.reshape(
            np.meshgrid(first, [0] if self.sees_groups else np.linspace(-3, 3, 13)), (2, -1)
        ).T
        apart = (x[:, None] - self.centres)[:, :, : 2 - self.sees_groups]
        mass = softmax(-(apart**2).sum(axis=2) / 2, axis=0) * self.prior
        if self.sees_groups:
            own = np.eye(self.groups)
            return (mass[:, :, None] * own).reshape(-1, self.groups), self.means(x).repeat(
                self.groups, 0
            )
        return mass, self.means(x)

    @cache  # noqa: B019
    def optimum(self, tolerance: float) -> tuple[float, float]:
        """The least mean squared error and its gap, by the plain linear programme over 60 levels.

        The error that rounding to them adds without any constraint is taken off.
        """
        (mass, means), levels = self.cells(), np.linspace(-3.5, 4.7, 60)
        losses = np.einsum("cs,csl->cl", mass, (means[:, :, None] - levels) ** 2)
        best = (mass * means).sum(axis=1) / mass.sum(axis=1)
        floor = NOISE**2 + np.vdot(mass, (means - best[:, None]) ** 2)
        order = np.argsort(best)
        gap = float(np.ptp((mass / self.prior)[order].cumsum(axis=0), axis=1).max())
        if tolerance >= gap:
            return floor, gap
        # After the choices come each group's share at each level, and each cut-off's lowest rate.
        eye, cuts = sparse.eye(len(levels)), len(levels) - 1
        choices = sparse.kron(sparse.eye(len(mass)), np.ones((1, len(levels))))
        shares = sparse.kron((mass / self.prior).T, eye)
        above = np.kron(np.eye(self.groups), np.tri(cuts, len(levels)))
        lowest = np.tile(np.eye(cuts), (self.groups, 1))
        unused = sparse.csr_array((len(above), losses.size))
        equal = sparse.bmat(
            [[choices, None, None], [shares, -sparse.eye(shares.shape[0]), 0 * above.T @ lowest]]
        )
        found = linprog(
            np.r_[losses.ravel(), np.zeros(shares.shape[0] + cuts)] * 1e3,
            sparse.bmat([[unused, -above, lowest], [unused, above, -lowest]]),
            np.repeat([0, tolerance], len(above)),
            equal,
            np.repeat([1, 0], [len(mass), shares.shape[0]]),
            method="highs-ipm",
        )
        return floor + found.fun / 1e3 - losses.min(axis=1).sum(), tolerance

    def barycentre_error(self) -> float:
        """At parity with the group seen, each quantile goes to its mean over the groups."""
        draws = np.random.default_rng(0).normal(size=(200_000, 1)) + self.centres[:, 0]
        own = np.sort([self.means(draws[:, [s]])[:, s] for s in range(self.groups)], axis=1)
        return NOISE**2 + float(self.prior @ ((own - self.prior @ own) ** 2).mean(axis=1))

    def scores_of(self, model: TableClassifier, rows: int) -> tuple[float, float]:
        """Its mean squared error and its gap, on fresh rows and without their noise."""
        x, _, s = self.draw(rows, seed=10**6)
        predicted, means = model.predict(x), self.means(x[["x0"]].to_numpy())[np.arange(len(s)), s]
        cuts = model.classes_[:, None]
        rates = [(predicted[s == group] >= cuts).mean(axis=1) for group in range(self.groups)]
        return NOISE**2 + np.mean((predicted - means) ** 2), np.ptp(rates, axis=0).max()


def curve(x: Any, y: Any, s: Any, **options: Any) -> ufate.Tradeoff:
    with warnings.catch_warnings(action="ignore"):
        return ufate.data_space_tradeoff(
            x, y, sensitive_features=s, notion="dp", utility="squared", n_jobs=1, **options
        )


def tightness() -> list[bool]:
    rows = []
    for world in (World(groups, sees) for groups in (2, 4) for sees in (False, True)):
        x, y, s = world.draw(50_000, 0)
        dst, gap = curve(x, y, s), world.optimum(1)[1]
        for share in SHARES:
            with warnings.catch_warnings(action="ignore"):
                model = dst.classifier(share * gap, cautious=False)
            error, own_gap = world.scores_of(
                model, 500_000
            )  # noise in its gap would flatter `best`
            best = world.optimum(own_gap)[0]
            if world.sees_groups and not share:
                best = world.barycentre_error()
            rows.append((*vars(world).values(), share, own_gap, (error - best) / y.var()))
    table = pd.DataFrame(rows, columns=["groups", "sees groups", "share", "gap", "excess"])
    print(table.round(4).to_string(index=False))
    at_parity = table[table["sees groups"] & (table["share"] == 0)]["excess"]
    return [
        verdict("excess error / variance", table.query("share > 0")["excess"].max(), 0.02),
        verdict("from the barycentre's error / variance", at_parity.abs().max(), 0.02),
    ]


def covered(world: World, seed: int) -> list[bool]:
    """Whether three costs' intervals hold the truth, and whether the default keeps half the gap."""
    x, y, s = world.draw(2000, seed)
    dst, (least, gap) = curve(x, y, s, seed=seed), world.optimum(1)
    found = [dst.curve.costs.half, dst.cost_at(gap / 4), dst.cost_at(0)]
    truths = [world.optimum(share * gap)[0] - least for share in (0.5, 0.25, 0)]
    with warnings.catch_warnings(action="ignore"):
        kept = world.scores_of(dst.classifier(gap / 2), 60_000)[1] <= gap / 2
    return [*(own.low <= truth <= own.high for own, truth in zip(found, truths, strict=True)), kept]


def coverage(trials: int, jobs: int) -> list[bool]:
    shares = pd.DataFrame(columns=["half the gap", "a quarter", "parity", "tolerance kept"])
    for world in (World(2, False), World(3, True)):
        found = Parallel(jobs)(delayed(covered)(world, seed) for seed in range(trials))
        shares.loc[str(world)] = np.mean(found, axis=0)
        print(shares.tail(1).to_string(), flush=True)
    return [
        verdict("intervals that miss", 1 - shares.iloc[:, :3].to_numpy().min(), 0.08),
        verdict("regressors that miss their tolerance", 1 - shares["tolerance kept"].min(), 0.07),
    ]


def megabytes(groups: int) -> float:
    generator = np.random.default_rng(0)
    s, x = generator.integers(groups, size=200_000), generator.normal(size=(200_000, 2))
    x[:, 0] += s % 2
    before, peak = peak_megabytes(lambda: curve(x, x[:, 0] + generator.normal(size=len(s)), s))
    return peak - before


def with_groups(groups: int, rows: int = 50_000) -> None:
    """A curve of a task whose every group has its own centre."""
    generator = np.random.default_rng(0)
    s = generator.integers(groups, size=rows)
    x = generator.normal(size=(rows, 6)) + 0.6 * generator.normal(size=(groups, 6))[s]
    curve(x, x[:, 0] + 0.5 * x[:, 1] + generator.normal(size=rows), s)


def speed() -> list[bool]:
    warnings.simplefilter("ignore")
    met = []
    for groups in (2, 4):
        x, y, s = World(groups, False).draw(50_000, 0)
        ours, classes = best_times(
            lambda: curve(x, y, s),  # noqa: B023
            lambda: ufate.data_space_tradeoffs(x, y > 0.5, sensitive_features=s, n_jobs=1),  # noqa: B023
            repeats=2,
        )
        met.append(verdict(f"{groups} groups: {ours:.1f} s / the class curves'", ours / classes, 2))
    two, twenty = best_times(lambda: with_groups(2), lambda: with_groups(20), repeats=2)
    met.append(verdict(f"20 groups: {twenty:.1f} s / two groups'", twenty / two, 3))
    few, many = in_own_process(megabytes, [2, 8])
    product = 200_000 * 20 * (8 - 2) * 8 / 2**20
    print(f"200,000 rows take {few:.0f} MB with 2 groups, and {many:.0f} MB with 8.")
    return [*met, verdict("that growth / rows × levels × groups", (many - few) / product, 0.5)]


def main(
    part: Annotated[list[str], typer.Option()] = ["tightness", "coverage", "speed"],  # noqa: B006
    trials: int = 200,
    jobs: int = -1,
) -> None:
    parts = {"tightness": tightness, "coverage": lambda: coverage(trials, jobs), "speed": speed}
    sys.exit(not all([met for name in part for met in parts[name]()]))  # noqa: C419


if __name__ == "__main__":
    typer.run(main)
