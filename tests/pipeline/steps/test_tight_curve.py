import numpy as np
import pandas as pd
import pytest

from ufate import storage
from ufate.inputs.builder import make_image_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.pipeline.steps.tight_curve import tight_curve


@pytest.mark.usefixtures("quick_learners")
def test_a_reference_may_be_given_by_its_sensitive_column(tmp_path, leaky):
    x, y, s = leaky(strength=1)
    labels = pd.DataFrame({"smiles": y, "site": np.take(["north", "south", "west"], s)})
    spec = TaskSpec(target="smiles", sensitive=[{"column": "site"}])
    task, features, out = (tmp_path / name for name in ("task", "features", "curve"))
    make_image_task(labels, spec, Split()).save(task)
    storage.write_arrays(features, {"features": x}, {"failure": None})

    def curve(reference):
        tight_curve(task, features, out, {"notions": ["dp"], "reference": reference}, 0, "")
        return storage.read_table(out)[0]

    by_column = curve({"site": "west"})
    assert by_column["accuracy"].max() > 0.75
    pd.testing.assert_frame_equal(by_column, curve("west"))
    assert not by_column.equals(curve({"site": "north"}))
