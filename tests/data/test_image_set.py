import numpy as np
import pandas as pd

from tests.support.datasets import FILES, ROW, assert_in_order, names, prepared, write
from tests.support.shapes import picture


def test_a_users_own_images_with_a_label_file(tmp_path):
    kinds = np.take(["cat", "dog"], ROW % 2)
    labels = pd.DataFrame({"File": FILES, "kind": kinds, "site": ROW % 3})[::-1]
    path = write(tmp_path / "a", {FILES[row]: picture(row) for row in ROW})
    labels.to_csv(tmp_path / "labels.csv", sep=";", index=False)
    task, pixels = prepared(tmp_path, "images", path=path, labels=str(tmp_path / "labels.csv"))
    assert names(task.y) == list(kinds[::-1])
    assert_in_order(task, pixels, ROW[::-1])
