"""The rows of a task that a pretrained model has to embed."""

import numpy as np

from ufate.inputs.split import stream
from ufate.inputs.task import Task

VALIDATION_SHARE = 0.2  # of a probe's rows, if those are capped


def probe_rows(task: Task, most: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Two masks: the rows that a probe is fitted to, and those of them that choose its penalty.

    With a cap of `most` rows, each image's draw depends only on its place in the archive. So
    another target or other groups select the same images.
    """
    fitting = ~task.rows("test")
    if most is None or most >= fitting.sum():
        return fitting, task.rows("validation")
    draws = stream(0, "probe rows").random(task.image_rows.max() + 1)[task.image_rows]
    ranks = np.where(fitting, draws, np.inf).argsort().argsort()
    drawn = ranks < most
    if task.clusters is not None:  # the split keeps a cluster together, and these draws do not
        return drawn, drawn & task.rows("validation")
    return drawn, ranks < VALIDATION_SHARE * most


def wanted_images(tasks: list[Task], most: int | None) -> np.ndarray:
    """The places in the archive of each task's test rows, and of at most `most` for its probe."""
    places = []
    for task in tasks:
        for_probe, _ = probe_rows(task, most)
        places.append(task.image_rows[task.rows("test") | for_probe])
    return np.unique(np.concatenate(places))


def of_task(arrays: dict[str, np.ndarray], task: Task, rows: np.ndarray) -> np.ndarray:
    """The stored features of the marked rows."""
    places = task.image_rows[rows]
    if "rows" not in arrays:  # the whole archive was embedded
        return arrays["features"][places]
    if not np.isin(places, arrays["rows"]).all():
        raise ValueError(
            "The embeddings are of other rows. Make them again: --forcerun wanted_rows"
        )
    return arrays["features"][np.searchsorted(arrays["rows"], places)]
