"""A trade-off curve as users get it."""

from dataclasses import fields
from typing import Any

from matplotlib.axes import Axes

from ufate.frontier.curve import Curve
from ufate.report.panel import plot_tradeoff


class Tradeoff(Curve):
    __doc__ = Curve.__doc__

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the curve and its band on these axes or on new ones."""
        return plot_tradeoff(self, ax)


def fields_of(result: Any) -> dict[str, Any]:
    """To make a public class of its base. Unlike `dataclasses.asdict`, it copies nothing."""
    return {each.name: getattr(result, each.name) for each in fields(result)}
