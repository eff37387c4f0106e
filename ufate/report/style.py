"""What each method and region is called, and how it is drawn."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple


class MethodStyle(NamedTuple):
    name: str
    colour: str
    linestyle: Any  # empty for a method that has no curve
    marker: str


class RegionStyle(NamedTuple):
    name: str
    colour: str


# The colours are Okabe and Ito's and two of Tol's, which stay apart under colour blindness.
STYLES = {
    "lst": MethodStyle("LST, exact", "#D55E00", "-.", ""),
    "dst": MethodStyle("DST, tight", "#0072B2", "-", ""),
    "ufate-lst": MethodStyle("U-FaTE's LST", "#CC79A7", ":", "s"),
    "ufate-dst": MethodStyle("U-FaTE's DST", "#000000", "--", "o"),
    "arl": MethodStyle("ARL", "#E69F00", "-", "^"),
    "maxent-arl": MethodStyle("MaxEnt-ARL", "#882255", (0, (5, 1)), "v"),
    "fairhsic": MethodStyle("FairHSIC", "#009E73", "-", "D"),
    "optnet-arl": MethodStyle("OptNet-ARL", "#56B4E9", (0, (5, 1)), "P"),
    "k-topt": MethodStyle("K-TOpt", "#332288", (0, (3, 1, 1, 1)), "X"),
    "gap-penalty": MethodStyle("Gap penalty", "#663300", (0, (2, 1)), "H"),
    "cross-entropy": MethodStyle("Plain training", "#777777", "", "*"),
}
SPARE_COLOURS = ["#999933", "#AA4499", "#997700", "#44AA99", "#CC6677", "#117733", "#6699CC"]
SPARE_MARKS = ["h", "<", "d", ">", "p"]
# Opaque, since blue seen through the yellow region would be green.
BANDS = {"dst": "#A9CDE8", "lst": "#F3C9A8"}
REGIONS = {
    "possible": RegionStyle("Possible", "#DFEDF7"),
    "extra-data": RegionStyle("Possible with extra data", "#FDF5D3"),
    "impossible": RegionStyle("Impossible", "#DEDEDE"),
}


def method_style(method: str, among: Iterable[str] = ()) -> MethodStyle:
    """A user's method gets a spare style, by its alphabetical place `among` the methods drawn."""
    if method in STYLES:
        return STYLES[method]
    users_methods = sorted({method, *among} - STYLES.keys())
    place = users_methods.index(method)
    return MethodStyle(
        name=method,
        colour=SPARE_COLOURS[place % len(SPARE_COLOURS)],
        linestyle=(0, (4, 1, 1, 1, 1, 1)),
        marker=SPARE_MARKS[place % len(SPARE_MARKS)],
    )


def method_name(method: str, names: Mapping[str, str]) -> str:
    """A user's `names` take precedence over ours."""
    return names.get(method, method_style(method).name)
