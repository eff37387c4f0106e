"""One step of the workflow: python -m ufate.pipeline MODULE:FUNCTION --option ..."""

import sys

from ufate.pipeline import preloading

step, *arguments = sys.argv[1:]
status = preloading.hand_over(step, arguments)
if status is None:  # no fork server took the job
    run_step = preloading.load(step)
    status = run_step(arguments)
sys.exit(status)
