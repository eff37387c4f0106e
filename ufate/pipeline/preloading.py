"""Runs a local job as a fork of a process that has done the job's imports already.

Importing torch takes longer than training on a table, so it halves a run (benchmarks/plumbing.py).
A job is still a process of its own, with its command's environment and output, and ends with it.
"""

import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from ufate.package import PACKAGE

ADDRESS = "UFATE_PRELOADED"
# Libraries read these as they are imported, so only jobs of one thread can share their imports.
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")}
# Arrow's allocator would start a thread, and from Python 3.12 on each fork would warn of it.
NO_ARROW_THREAD = {"JE_ARROW_MALLOC_CONF": "background_thread:false"}


def job_python_path() -> str:
    """This package comes first, and then the user's folders, which may hold their methods."""
    folders = [str(PACKAGE.parent)]
    if os.environ.get("PYTHONPATH"):
        folders.append(os.environ["PYTHONPATH"])
    return os.pathsep.join(folders)


def load(step: str) -> Callable[[list[str]], int]:
    """A function from the step's arguments to its exit status."""
    gc.disable()  # imports make no garbage, and looking for it takes a third of their time
    module, name = step.split(":")
    function = getattr(import_module(f"ufate.pipeline.steps.{module}"), name)
    # Not at the top, since a job that is handed over needs none of it.
    run = import_module("ufate.pipeline.command").run
    gc.freeze()
    gc.enable()
    return partial(run, function)


@contextmanager
def server() -> Iterator[None]:
    """Jobs that start from this process's environment use it."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        address = f"{folder}/jobs"
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
        environment = os.environ | ONE_THREAD | NO_ARROW_THREAD | {"PYTHONPATH": job_python_path()}
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, env=environment, pass_fds=[listener.fileno()]
        ):
            listener.close()
            os.environ[ADDRESS] = json.dumps([address, sys.prefix])
            yield


def hand_over(step: str, arguments: list[str]) -> int | None:
    """The job's exit status, or None if it is for this process to run."""
    if ADDRESS not in os.environ:
        return None
    address, prefix = json.loads(os.environ[ADDRESS])
    has_one_thread = all(os.environ.get(name) == value for name, value in ONE_THREAD.items())
    if prefix != sys.prefix or not has_one_thread:
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(address)
            socket.send_fds(connection, [b"+"], [0, 1, 2])
            request = json.dumps([step, arguments, str(Path.cwd()), dict(os.environ)])
            connection.sendall(request.encode() + b"\n")
            if not connection.recv(1):
                return None
        except OSError:
            return None
        status = connection.recv(1)
        if status:
            return status[0]
    print("Error: The job was killed, as happens when memory runs out.", file=sys.stderr)
    return 128 + signal.SIGKILL


def _serve(listener: socket.socket) -> None:
    """Until standard input closes, as it does however Snakemake ends."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    while True:
        readable, _, _ = select.select([listener, sys.stdin], [], [])
        if sys.stdin in readable:
            break
        connection, _ = listener.accept()
        # A job that is not taken on, as when its imports fail, runs by itself and tells why.
        with connection, suppress(Exception):
            _, streams, _, _ = socket.recv_fds(connection, 1, 3)
            try:
                with connection.makefile("rb") as lines:
                    step, *job = json.loads(lines.readline())
                loaded = load(step)
                if os.fork() == 0:
                    listener.close()
                    _run(connection, streams, loaded, *job)
            finally:
                for stream in streams:
                    os.close(stream)
        _reap(os.WNOHANG)
    _reap(0)


def _run(
    connection: socket.socket,
    streams: list[int],
    step: Callable[[list[str]], int],
    arguments: list[str],
    folder: str,
    environment: dict[str, str],
) -> None:
    def end_with_the_command() -> None:
        with suppress(OSError):
            connection.recv(1)
        os._exit(1)

    try:
        connection.sendall(b"+")
        threading.Thread(target=end_with_the_command, daemon=True).start()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        status = step(arguments)
        sys.stdout.flush()
        connection.sendall(bytes([status]))
    finally:
        os._exit(0)


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
