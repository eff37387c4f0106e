"""Helpers that several test files use. Shared fixtures are in the `conftest.py` files."""
