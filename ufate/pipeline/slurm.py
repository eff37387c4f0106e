"""Slurm's commands as Snakemake's plugin needs them on a busy cluster.

This works around three faults of the plugin, which has no option for any of them. It takes a
refused submission for a failed job, and a job that Slurm has forgotten for a running one. If it
cannot get the jobs' states, it loses track of them all. So during a run `sbatch` waits, a job notes
its own success, and a question about states never fails.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from uuid import uuid4

NOTES = "UFATE_SLURM_NOTES"
FULL = r"(Max|Grp)Submit|temporarily una"
SILENT = r"contact slurm controller|Socket timed out|Zero Bytes|Connection (refused|reset)|standby"
FIRST_WAIT, LONGEST_WAIT = 2, 60  # seconds
ANSWER_WAIT = 25  # seconds, so that two questions end before the plugin gives up, at 60


@contextmanager
def wrapped(parent: Path) -> Iterator[None]:
    """Puts this module in place of Slurm's commands. `parent` must be on the shared disk."""
    with tempfile.TemporaryDirectory(
        prefix="slurm-", dir=parent.resolve(), ignore_cleanup_errors=True
    ) as notes:
        settings = f"PATH={shlex.quote(os.environ['PATH'])} {NOTES}={shlex.quote(notes)}"
        for name in ("sbatch", "squeue", "sacct", "sinfo", "sshare"):
            if not shutil.which(name):
                continue
            command = shlex.join([sys.executable, "-I", __file__, name])
            Path(notes, name).write_text(f'#!/bin/sh\n{settings} exec {command} "$@"\n')
            Path(notes, name).chmod(0o700)
        os.environ["PATH"] = f"{notes}{os.pathsep}{os.environ['PATH']}"
        pipe = Path(notes, "news")
        os.mkfifo(pipe)
        threading.Thread(target=_pass_on, args=[os.open(pipe, os.O_RDWR)], daemon=True).start()
        yield


def sbatch(arguments: list[str]) -> subprocess.CompletedProcess[str]:
    is_array = any(argument.startswith("--array") for argument in arguments)
    if "--comment" not in arguments or is_array:
        return _slurm("sbatch", arguments)
    notes = Path(os.environ[NOTES])
    mark = f"#{uuid4().hex[:12]}"
    arguments[arguments.index("--comment") + 1] += mark
    notes_its_success = arguments[-1].startswith("--wrap=")
    if notes_its_success:
        note = f'touch {shlex.quote(str(notes))}/"$SLURM_JOB_ID".done'
        arguments[-1] = f"--wrap=({arguments[-1].removeprefix('--wrap=')}) && {note}"
    script = sys.stdin.read() if arguments[-1] == "/dev/stdin" else None
    done = _slurm("sbatch", arguments, script)
    wait = FIRST_WAIT
    while done.returncode and re.search(f"{FULL}|{SILENT}", done.stderr):
        _notify(f"Slurm takes no job now, so the run waits: {done.stderr.splitlines()[0]}")
        time.sleep(wait)
        wait = min(2 * wait, LONGEST_WAIT)
        # A controller that gave no answer may still have taken the job.
        queue = _slurm("squeue", ["--me", "--states=all", "--noheader", "--format=%i %k"])
        taken = re.search(rf"^(\d+) .*{mark}$", queue.stdout, re.MULTILINE)
        if taken:
            done = subprocess.CompletedProcess(arguments, 0, taken[1], "")
        elif not _is_unanswered(queue):
            done = _slurm("sbatch", arguments, script)
    job = done.stdout.strip()
    if notes_its_success and not done.returncode and re.fullmatch(r"\d+", job):
        (notes / f"{job}.submitted").touch()
    return done


def states(command: str, arguments: list[str]) -> subprocess.CompletedProcess[str]:
    """`squeue` or `sacct`. The plugin turns to the second even where there is no accounting."""
    if "--name" not in arguments:
        return _slurm(command, arguments)
    notes = Path(os.environ[NOTES])
    submitted = [path.stem for path in notes.glob("*.submitted")]
    done = _slurm(command, arguments, timeout=ANSWER_WAIT)
    if command == "sacct":
        if not done.returncode:
            return done
        name = arguments[arguments.index("--name") + 1]
        instead = ["--format=%i|%T", "--states=all", "--noheader", "--name", name]
        done = _slurm("squeue", instead, timeout=ANSWER_WAIT)
    if done.returncode:
        _notify(f"Slurm does not answer, so the run waits: {' '.join(done.stderr.split())}")
        # A job that an answer leaves out counts as running.
        return subprocess.CompletedProcess(arguments, 0, "", "")
    known = {line.partition("|")[0].strip() for line in done.stdout.splitlines()}
    succeeded = {path.stem for path in notes.glob("*.done")}
    for job in set(submitted) - known:
        state = "COMPLETED" if job in succeeded else "FAILED"
        done.stdout += f"{job}|{state}\n"
    return done


def patiently(command: str, arguments: list[str]) -> subprocess.CompletedProcess[str]:
    """For what the plugin asks before it submits a job."""
    done = _slurm(command, arguments)
    while _is_unanswered(done):
        _notify(f"Slurm does not answer, so the run waits: {done.stderr.splitlines()[0]}")
        time.sleep(LONGEST_WAIT / 4)
        done = _slurm(command, arguments)
    return done


def _is_unanswered(done: subprocess.CompletedProcess[str]) -> bool:
    return done.returncode != 0 and re.search(SILENT, done.stderr) is not None


def _slurm(
    command: str, arguments: list[str], script: str | None = None, timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [command, *arguments], input=script, capture_output=True, text=True, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(arguments, 1, "", f"{command} took over {timeout} s")


def _notify(news: str) -> None:
    """The plugin hides a command's output. If the run has ended this fails, and ends the wait."""
    pipe = os.open(Path(os.environ[NOTES], "news"), os.O_WRONLY | os.O_NONBLOCK)
    os.write(pipe, f"{news}\n".encode())
    os.close(pipe)


def _pass_on(pipe: int) -> None:
    for news, _ in groupby(os.fdopen(pipe)):  # a line that repeats is shown once
        print(news, end="", file=sys.stderr)


if __name__ == "__main__":
    name, *given = sys.argv[1:]
    if name == "sbatch":
        result = sbatch(given)
    elif name in ("squeue", "sacct"):
        result = states(name, given)
    else:
        result = patiently(name, given)
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    sys.exit(result.returncode)
