"""Marks for tests in which one of our notes is incidental. Any other warning is an error."""

import pytest


def _allowing(text):
    """`text` is a regular expression for the start of the note, and has no colon."""
    return pytest.mark.filterwarnings(f"ignore:{text}:UserWarning")


only_aims = _allowing("This (classifier|regressor) only aims at its tolerance")
