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
        strata="all",
        title="Demographic parity",
        abbreviation="DPV",
        measure="gap in selection rates",
        meaning="Every group should get each decision equally often.",
    ),
    "eo": Definition(
        strata="positive",
        title="Equal opportunity",
        abbreviation="EOD",
        measure="gap in true-positive rates",
        meaning="Those recorded as {positive} should be recognised equally often in every group.",
    ),
    "eoo": Definition(
        strata="each",
        title="Equalised odds",
        abbreviation="EOOD",
        measure="gap in error rates",
        meaning="Each kind of error should be equally common in every group.",
    ),
    "fpr": Definition(
        strata="negative",
        title="Equal false-positive rates",
        abbreviation="FPRD",
        measure="gap in false-positive rates",
        meaning=(
            "Those not recorded as {positive} should be taken for it equally seldom in every group."
        ),
    ),
}
DEFAULT_NOTIONS = ("dp", "eo", "eoo")
ANY_NOTION = "any"  # of a model that serves them all
GAP_MEANINGS = {
    "max": "the largest difference between {pairs}",
    "mean": "the mean difference between {pairs}",
    "std": "the standard deviation of the groups' rates",
    "ratio": "the lowest group's rate over {highest}",
}
