"""Names for a figure's marks, placed where they cover the least."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from scipy.spatial.distance import cdist

REACHES = 0.065 + 0.06 * np.arange(12)  # from a mark to its name, in inches
DIRECTIONS = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, 1), (-1, -1), (1, 1)])
# In inches.
MARK_RADIUS = 0.04
PADDING = 0.01  # around a name
TOUCHING = 0.025  # two lines that come closer than this seem to meet
ALONG = np.linspace(0, 1, 20)[:, None]  # where along a line to check for collisions
ORDERS = 8  # how many random orders of placing the names are tried
LOOK: dict[str, Any] = {"fontsize": "small", "ha": "center", "va": "center", "in_layout": False}


class Name(NamedTuple):
    text: str
    mark: Any  # its x and y, in the axes' units
    colour: str


def name_marks(figure: Figure, panels: Mapping[Axes, Sequence[Name]]) -> None:
    """A name that cannot stand next to its mark gets a line to it."""
    figure.draw_without_rendering()  # which gives the panels their sizes
    for ax, names in panels.items():
        marks, curves = _drawn(ax)
        candidates = [_Places(ax, name, marks, curves) for name in names]
        for name, places, best in zip(names, candidates, _best_places(candidates), strict=True):
            is_next_to_mark = best < len(DIRECTIONS)
            line = {"arrowstyle": "-", "color": name.colour, "linewidth": 0.4, "shrinkA": 0}
            ax.annotate(
                name.text,
                name.mark,
                tuple(72 * places.offsets[best]),
                textcoords="offset points",
                arrowprops=None if is_next_to_mark else line,
                color=name.colour,
                path_effects=[withStroke(linewidth=2, foreground="white")],
                zorder=4.5,
                **LOOK,
            )


class _Places:
    """Where one name could stand, nearest first, and what each place costs by itself. In inches."""

    def __init__(self, ax: Axes, name: Name, marks: np.ndarray, curves: np.ndarray) -> None:
        dpi = ax.figure.dpi
        trial = ax.annotate(name.text, name.mark, annotation_clip=False, **LOOK)
        mark = ax.transData.transform(name.mark) / dpi
        self.half_size = np.array(trial.get_window_extent().size) / dpi / 2 + PADDING
        trial.remove()
        unit_directions = DIRECTIONS / np.linalg.norm(DIRECTIONS, axis=1, keepdims=True)
        ends = REACHES[:, None, None] * unit_directions
        self.offsets = (ends + self.half_size * DIRECTIONS).reshape(-1, 2)
        self.centres = mark + self.offsets
        self.lines = mark + ALONG * self.offsets[:, None]  # [place, point, axis]
        self.costs = self._costs(ax, mark, marks, curves)

    def _costs(
        self, ax: Axes, mark: np.ndarray, marks: np.ndarray, curves: np.ndarray
    ) -> np.ndarray:
        dpi = ax.figure.dpi
        other_marks = marks[np.linalg.norm(marks - mark, axis=1) > MARK_RADIUS]
        low, high = ax.bbox.get_points() / dpi
        outside = (self.centres - self.half_size < low) | (self.centres + self.half_size > high)
        reaches = REACHES.repeat(len(DIRECTIONS))
        # Without a line, a name next to another mark would be read as that one's.
        ambiguous = self.covers(other_marks, REACHES[0]).any(axis=1) & (reaches == REACHES[0])
        marks_covered = self.covers(marks, MARK_RADIUS).sum(axis=1)
        marks_crossed = (self.distances(other_marks) < 1.5 * MARK_RADIUS).any(axis=1).sum(axis=1)
        costs = (
            20 * outside.any(axis=1)
            + 4 * ambiguous
            + 3 * marks_covered
            + marks_crossed
            + 0.3 * self.covers(curves).any(axis=1)
            + 2 * reaches
        )
        for note in ax.texts:
            low, high = note.get_window_extent().get_points() / dpi
            costs += 5 * self.covers((low + high)[None] / 2, (high - low) / 2)[:, 0]
        return costs

    def covers(self, points: np.ndarray, margin: Any = 0) -> np.ndarray:
        """Whether the name, widened by `margin`, would cover each point: [place, point]."""
        return (np.abs(self.centres[:, None] - points) < self.half_size + margin).all(axis=2)

    def distances(self, points: np.ndarray) -> np.ndarray:
        """From each place's line to these points: [place, point of its line, point]."""
        return cdist(self.lines.reshape(-1, 2), points).reshape(*self.lines.shape[:2], len(points))

    def costs_beside(self, other: "_Places", place: int) -> np.ndarray:
        """What more each place costs, if the `other` name stands at this `place`."""
        centre = other.centres[place]
        line = other.lines[place]
        names_overlap = self.covers(centre[None], other.half_size)[:, 0]
        lines_meet = (self.distances(line) < TOUCHING).any(axis=(1, 2))
        crosses_name = (np.abs(self.lines - centre) < other.half_size).all(axis=2).any(axis=1)
        covers_line = self.covers(line).any(axis=1)
        return 10 * names_overlap + 0.5 * lines_meet + crosses_name + covers_line


def _best_places(candidates: Sequence[_Places]) -> list[int]:
    """Each name in turn moves to its cheapest place. Of several orders, the best result is kept."""
    attempts = []
    for seed in range(ORDERS):
        order = np.random.default_rng(seed).permutation(len(candidates))
        chosen: dict[int, int] = {}
        costs = {}
        for name in np.tile(order, 3):  # three rounds
            clashes = sum(
                candidates[name].costs_beside(candidates[other], place)
                for other, place in chosen.items()
                if other != name
            )
            totals = candidates[name].costs + clashes
            chosen[name] = int(totals.argmin())
            costs[name] = totals.min()
        attempts.append((sum(costs.values()), [chosen[name] for name in range(len(candidates))]))
    _, places = min(attempts)
    return places


def _drawn(ax: Axes) -> tuple[np.ndarray, np.ndarray]:
    """The marks, and points along the curves, in inches."""
    marks = [np.empty((0, 2))]
    curves = [np.empty((0, 2))]
    for line in ax.lines:
        path = line.get_transform().transform_path(line.get_path())
        if line.get_marker() == "None":
            curves.append(np.asarray(path.interpolated(1 + 200 // len(path)).vertices))
        else:
            marks.append(np.asarray(path.vertices))
    return np.concatenate(marks) / ax.figure.dpi, np.concatenate(curves) / ax.figure.dpi
