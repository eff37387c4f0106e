"""Marks for tests in which one of our notes is incidental. Any other warning is an error."""

import pytest


def _allowing(text):
    """`text` is a regular expression for the start of the note, and has no colon."""
    return pytest.mark.filterwarnings(f"ignore:{text}:UserWarning")


only_aims = _allowing("This (classifier|regressor|scorecard) only aims at its tolerance")
may_leak = _allowing("The feature .* may leak the target")
groups_left_out = _allowing("Under .* the groups .* are left out of the gap there")
noisy_groups = _allowing("Under .* Their rates are noisy")
copied_rows = _allowing(".* of the rows have a duplicate with the same features")
unseen_values = _allowing("Nearly all values of the column .* were not seen in the fitting")
label_like_missing = _allowing(".* has the label .* If that marks a missing value")
unordered_classes = _allowing(".* classes, taken as unordered")
merged_labels = _allowing(
    "In the column .* labels that differ only in letter case or spaces were merged"
)
rows_left_out = _allowing(".* is missing in .* rows. They are left out")
idle_mapping = _allowing("No label is spelled .* so its mapping did nothing")
nearly_constant = _allowing(
    "This (classifier|regressor|scorecard) gives all or nearly all rows the same decision"
)
identifier_left_out = _allowing("Taken for an index or an identifier")
