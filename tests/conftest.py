import gc
import logging
import os
import re
import shutil
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd
import pytest
import torch
from projects import SMALL, copy_project, run_once
from scipy.special import expit

from benchmarks.synthetic import known_posterior, study_from
from ufate.frontier.options import Options
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.zoo.catalogue import CORPORA
from ufate.zoo.leaderboard import leaderboard

# The problems here are small, and threads would only wait for each other.
torch.set_num_threads(1)


def pytest_collection_modifyitems(items):
    """The longest files go first, so that the workers end together."""
    items.sort(key=lambda item: not re.search("workflow|own_methods|publish", item.path.name))


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that the tests have imported


@pytest.fixture
def leaky():
    """Makes (features, y, s), where y depends on s and the features reveal both."""

    def make(n=1500, classes=2, groups=3, seed=0, strength=2):
        rng = np.random.default_rng(seed)
        s = rng.integers(groups, size=n)
        y = np.where(rng.random(n) < 0.4, s % classes, rng.integers(classes, size=n))
        signal = np.eye(classes)[y] * strength + np.outer(s, np.arange(classes))
        hints = np.column_stack([signal, np.eye(groups)[s] * 3])
        return hints + rng.normal(size=hints.shape), y, s

    return make


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A run of the small config. A module that needs another defines its own."""
    return run_once(copy_project(tmp_path_factory.mktemp("workflow"), SMALL))


@pytest.fixture
def project(finished):
    """The finished run, put back as it was after the test."""
    yield finished
    shutil.rmtree(finished)
    shutil.copytree(finished.with_name("pristine"), finished, symlinks=True)


@pytest.fixture(scope="session")
def outside_data():
    if "UFATE_TEST_DATA" not in os.environ:
        pytest.skip("UFATE_TEST_DATA does not name a folder with data that we may not ship")
    return Path(os.environ["UFATE_TEST_DATA"])


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`. A function there is called with the number of its earlier requests."""

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        content = self.server.files.get(path)
        if callable(content):
            content = content(self.server.requests[path])
        self.server.requests[path] += 1
        status = 404 if content is None else content if isinstance(content, int) else 200
        body = content if status == 200 else b""
        self.send_response(status)
        headers = {"Content-Length": len(body), "ETag": f'"{len(body)}"', "X-Repo-Commit": "0" * 40}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as loopback:
        loopback.files, loopback.requests = {}, Counter()
        loopback.url = f"http://127.0.0.1:{loopback.server_port}"
        threading.Thread(target=loopback.serve_forever, daemon=True).start()
        yield loopback
        loopback.shutdown()


@pytest.fixture(scope="session")
def made_up():
    """A synthetic task's study, with a leaderboard of 1,000 made-up models."""
    rng = np.random.default_rng(0)
    s, skill = rng.integers(2, size=9000), rng.normal(size=9000)
    probability = expit(2.5 * (skill + s - 0.5))
    table = pd.DataFrame({"x": skill, "s": s, "y": rng.random(9000) < probability})
    task = make_task(table, TaskSpec(target="y", sensitive=[{"column": "s"}]), Split())
    posterior = np.column_stack([1 - probability, probability])[:, :, None] * np.eye(2)[s][:, None]
    study, models, decisions = study_from(task, known_posterior(task, posterior), Options()), [], {}
    for index, rank in enumerate(np.minimum(rng.geometric(0.4, 1000), len(CORPORA))):
        score = (
            skill + rng.uniform(0.4, 1.1) * s + rng.normal(0, rng.uniform(1, 4) / (2 + rank), 9000)
        )
        about = {"model": f"model {index}", "scoring": "zero-shot" if index < 150 else "probe"}
        about |= {"family": "made up", "parameters": 1, "corpus": list(CORPORA)[-rank]}
        models.append(about)
        decisions[about["model"]] = (score > 0.4).astype(int)
    # Placing a model takes a while, so each tenth also gives its scores to the nine after it.
    placed = study.limits.placed(dict(list(decisions.items())[::10]))
    numbers = placed["model"].str.removeprefix("model ").astype(int)
    copies = (placed.assign(model="model " + (numbers + step).astype(str)) for step in range(10))
    board = leaderboard(pd.concat(copies), pd.DataFrame(models))
    return study.with_tables({"leaderboard": board})


@pytest.fixture(autouse=True)
def _default_log_levels():
    """A command that ran in this process has set its own."""
    for name in ("ufate", "ufate.methods"):
        logging.getLogger(name).setLevel(logging.NOTSET)


@pytest.fixture
def without_bfloat16(monkeypatch):
    """For features that are compared exactly, whatever the processor."""
    monkeypatch.setattr("ufate.zoo.encoder._has_bfloat16", lambda: False)
