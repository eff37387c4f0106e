import subprocess
import sys

# A job on a pretend machine with two cards: it says which it took, and holds it until told.
JOB = """
import sys, torch
from ufate.kernel.device import job_device
torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 2
torch.cuda.set_device = lambda card: print(card, flush=True)
job_device("cuda")
sys.stdin.read()
"""


def test_jobs_side_by_side_spread_over_the_cards_and_a_killed_one_frees_its_own(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    jobs = []

    def next_card():
        pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
        jobs.append(subprocess.Popen([sys.executable, "-c", JOB], **pipes))
        return int(jobs[-1].stdout.readline())

    try:
        assert [next_card() for _ in range(3)] == [0, 1, 0]
        jobs[0].kill()
        jobs[0].wait()
        assert next_card() == 0
    finally:
        for job in jobs:
            job.communicate()
