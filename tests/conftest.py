import gc
import logging
import os
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit

import ufate
from benchmarks.synthetic import known_posterior, study_from
from tests.support.commands import HOSTILE_TEAM, TEAMS_TASK, command, printed_by
from tests.support.lending import PAST_LOANS
from tests.support.methods import RULE, study_with_runs, world
from tests.support.notes import may_leak
from tests.support.stored import CURVES, LOANS, LOANS_FEATURES, LOANS_FILE
from ufate.frontier.options import Options
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.paper.representative import PointRule
from ufate.posterior.learners import Linear
from ufate.posterior.tree import Tree
from ufate.zoo.catalogue import CORPORA
from ufate.zoo.leaderboard import leaderboard

# The problems here are small, and threads would only wait for each other.
torch.set_num_threads(1)

# Those that several files share.
COSTLY_FIXTURES = [
    "small_run",
    "made_up",
    "teams_folder",
    "methods_study",
    "pay_study",
    "lending_study",
]


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    """The longest files go first, so that the workers end together.

    One worker takes all the tests of a costly fixture, and otherwise all those of a file.
    """
    items.sort(key=lambda item: item.path.parent.name != "workflow")
    for item in items:
        costly = [name for name in COSTLY_FIXTURES if name in item.fixturenames]
        group = costly[0] if costly else f"{item.path.parent.name}/{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
        if isinstance(item, pytest.DoctestItem):
            item.add_marker(may_leak)  # an example's one feature all but decides its class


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
        if status == 401:
            headers["X-Error-Code"] = "GatedRepo"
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


@pytest.fixture(scope="session")
def lending_study():
    given = {"sensitive_features": PAST_LOANS["sex"], "notions": "dp", "n_jobs": 1}
    return ufate.Study.fit(PAST_LOANS[["income", "debt", "job"]], PAST_LOANS["repaid"], **given)


@pytest.fixture(scope="session")
def lending_classifier(lending_study):
    return lending_study.dst["dp"].classifier(0.15)


@pytest.fixture(scope="session")
def exported_classifier(lending_classifier, tmp_path_factory):
    lending_classifier.save(path := tmp_path_factory.mktemp("export") / "model.safetensors")
    return path


@pytest.fixture(scope="session")
def teams():
    rng = np.random.default_rng(0)
    team = rng.choice(["north", HOSTILE_TEAM], 3000)
    skill = rng.normal(size=3000) + (team == "north")
    test = skill + rng.normal(0, 0.6, 3000)
    return pd.DataFrame(
        {
            "test": test,
            "post": np.where(rng.random(3000) < 0.9, team == "north", team != "north"),
            "team": team,
            "hired": np.where(skill > 0.5, "yes", "no"),
            "strict": np.where(test > 1.2, "YES", "NO"),
            "chance": 1 / (1 + np.exp(0.5 - test)),
        }
    )


@pytest.fixture(scope="session")
def teams_folder(teams, tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    teams.to_csv(folder / "$a^$.csv", index=False)
    features = ["--feature", "test", "--feature", "post", "--method", "k-topt", "--device", "cpu"]
    status, printed = command(
        "tradeoff", folder / "$a^$.csv", *TEAMS_TASK, *features, "--out", folder / "curves"
    )
    assert status == 0, printed
    (folder / "printed.txt").write_text(printed)
    return folder


@pytest.fixture(scope="session")
def methods_study():
    task, posterior, runs = world(0)
    return study_with_runs(task, posterior, runs, PointRule(**RULE))


@pytest.fixture
def quick_learners(monkeypatch):
    monkeypatch.setattr("ufate.posterior.crossfit.LEARNERS", {"Tree": Tree, "Linear": Linear})


@pytest.fixture(scope="session")
def pay():
    """A skewed quantity, far from 0 and 1."""
    rng = np.random.default_rng(0)
    s, skill = rng.integers(2, size=3000), rng.normal(size=3000)
    table = pd.DataFrame({"skill": skill + s, "noise": rng.random(3000)})
    y = 30_000 * np.exp(0.5 * table["skill"] + rng.normal(0, 0.2, 3000))
    table = table.assign(sex=np.array(["F", "M"])[s], pay=y.round())
    return table.assign(mine=30_000 * np.exp(0.5 * skill + 1.1 * s - 0.3))


@pytest.fixture(scope="session")
def pay_study(pay, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pay")
    pay.to_csv(folder / "pay.csv", index=False)
    roles = ["--target", "pay", "--sensitive", "sex", "--exclude", "mine", "--sensitive-as-input"]
    options = ["--utility", "squared", "--favorable", "high", "--out", folder / "study"]
    return folder, printed_by("tradeoff", folder / "pay.csv", *roles, *options)


@pytest.fixture(scope="session")
def loans_study():
    bands = pd.cut(
        LOANS["balance"], [-99, -5, 0, 99], right=False, labels=["<-5", "-5 to <0", "0+"]
    )
    return ufate.Study.fit(LOANS_FEATURES, LOANS["repaid"], sensitive_features=bands, n_jobs=1)


@pytest.fixture(scope="session")
def loans_folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("study") / "curves"
    assert command("tradeoff", LOANS_FILE, *CURVES, "--out", out)[0] == 0
    return out
