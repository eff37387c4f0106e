"""The notions of fairness, as data: their strata, and the words for them."""

from typing import NamedTuple


class Definition(NamedTuple):
    strata: str  # the rows among which groups are compared: all, positive, negative or each class
    title: str
    abbreviation: str  # of its unfairness, as in the paper
    measure: str
    meaning: str


NOTIONS = {
    "dp": Definition(
        "all",
        "Demographic parity",
        "DPV",
        "gap in selection rates",
        "Every group should get each decision equally often.",
    ),
    "eo": Definition(
        "positive",
        "Equal opportunity",
        "EOD",
        "gap in true-positive rates",
        "Those recorded as {positive} should be recognised equally often in every group.",
    ),
    "eoo": Definition(
        "each",
        "Equalised odds",
        "EOOD",
        "gap in error rates",
        "Each kind of error should be equally common in every group.",
    ),
    "fpr": Definition(
        "negative",
        "Equal false-positive rates",
        "FPRD",
        "gap in false-positive rates",
        "Those not recorded as {positive} should be taken for it equally seldom in every group.",
    ),
}
DEFAULT_NOTIONS = ("dp", "eo", "eoo")
ANY_NOTION = "any"  # of a model that serves them all
