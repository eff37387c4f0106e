import pytest

from ufate.pipeline import slurm


@pytest.fixture
def submit(tmp_path, monkeypatch):
    """Returns how often `sbatch` was called too."""
    monkeypatch.setenv(slurm.NOTES, str(tmp_path))
    monkeypatch.setattr(slurm, "FIRST_WAIT", 0)
    (tmp_path / "news").touch()

    def call():
        done = slurm.sbatch(["--parsable", "--comment", "rule_train", "--wrap=true"])
        return done.returncode, done.stdout.strip(), (tmp_path / "calls").read_text().count("\n")

    return call


def failing(times, message):
    return f'echo "$@" >> calls; [ $(wc -l < calls) -gt {times} ] && echo 7 || ! echo {message} >&2'


@pytest.mark.parametrize(
    ("message", "result"),
    [
        ("QOSMaxSubmitJobPerUserLimit", (0, "7", 4)),
        ("AssocMaxSubmitJobLimit", (0, "7", 4)),
        ("Unable to contact slurm controller", (0, "7", 4)),
        ("Invalid partition name specified", (1, "", 1)),
    ],
)
def test_a_submission_waits_only_where_waiting_helps(commands, submit, message, result):
    commands(sbatch=failing(3, message), squeue="true")
    assert submit() == result


def test_a_job_that_was_taken_without_an_answer_is_not_submitted_twice(commands, submit):
    commands(sbatch=failing(1, "Socket timed out"), squeue="echo 5 $(cut -d' ' -f3 calls)")
    assert submit() == (0, "5", 1)


@pytest.mark.parametrize("command", ["squeue", "sacct"])
def test_a_job_that_slurm_has_forgotten_ended_as_it_noted(commands, submit, tmp_path, command):
    for name in ("1.submitted", "2.submitted", "2.done", "3.submitted"):
        (tmp_path / name).touch()
    commands(squeue="echo '1|RUNNING'", sacct="false")
    states = slurm.states(command, ["--name", "run"]).stdout.split()
    assert sorted(states) == ["1|RUNNING", "2|COMPLETED", "3|FAILED"]


@pytest.mark.parametrize("outage", ["false", "exec tail -f /dev/null"])
@pytest.mark.parametrize("command", ["squeue", "sacct"])
def test_an_outage_is_an_answer_that_names_no_job(
    commands, submit, tmp_path, monkeypatch, command, outage
):
    """After a failed question, the plugin would never ask about those jobs again."""
    monkeypatch.setattr(slurm, "ANSWER_WAIT", 0.2)
    (tmp_path / "1.submitted").touch()
    commands(squeue=outage, sacct=outage)
    answer = slurm.states(command, ["--name", "run"])
    assert (answer.returncode, answer.stdout) == (0, "")
    assert "the run waits" in (tmp_path / "news").read_text()
