"""Labels, tasks, counts, notions and storage: what everything else is made of."""

from typing import NamedTuple


class Definition(NamedTuple):
    strata: str  # the rows among which groups are compared: all, positive, negative or each class
    title: str
    abbreviation: str  # of its unfairness
    meaning: str


NOTIONS = {
    "dp": Definition(
        "all", "Demographic parity", "DPV", "Every group should get each decision equally often."
    ),
    "eo": Definition(
        "positive",
        "Equal opportunity",
        "EOD",
        "Those who truly are {positive} should be recognised equally often in every group.",
    ),
    "eoo": Definition(
        "each",
        "Equalised odds",
        "EOOD",
        "Each kind of error should be equally common in every group.",
    ),
}
DEFAULT_NOTIONS = ("dp", "eo", "eoo")
