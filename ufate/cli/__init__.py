"""The `ufate` command."""

from ufate.cli.commands import app, main

__all__ = ["app", "main"]
