"""Calling `ufate` in this process, as a user does in a terminal."""

import contextlib
import io
from unittest import mock

import pytest
from typer.testing import CliRunner

from ufate import cli
from ufate.cli.commands import app

TEAMS_TASK = ["--target", "hired", "--sensitive", "team"]
HOSTILE_TEAM = "=</script><img src=x onerror=alert(1)> $x^$"


def command(*arguments):
    """The exit status and all that was printed."""
    printed = io.StringIO()
    with (
        mock.patch("sys.argv", ["ufate", *map(str, arguments)]),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
        pytest.raises(SystemExit) as stop,
    ):
        cli.main()
    return stop.value.code, " ".join(printed.getvalue().split())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def audit_teams(table, tmp_path, *options):
    table.to_csv(tmp_path / "data.csv", index=False)
    return command("audit", tmp_path / "data.csv", *TEAMS_TASK, *options, "--out", tmp_path / "out")


def printed_by(*arguments):
    """Unlike `command`, it lets an error through."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return " ".join(result.stdout.split())


def status_of(*arguments):
    return command(*arguments)[0]
