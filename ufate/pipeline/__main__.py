"""One step of the workflow: python -m ufate.pipeline MODULE:FUNCTION --option ..."""

import sys

from ufate.pipeline import preloading

step, *arguments = sys.argv[1:]
status = preloading.hand_over(step, arguments)
sys.exit(preloading.load(step)(arguments) if status is None else status)
