import ast
import subprocess
import sys

import pytest

from ufate.package import PACKAGE


def test_packages_only_export_and_only_heavy_libraries_are_imported_late():
    late = set()
    for path in PACKAGE.rglob("*.py"):
        tree = ast.parse(path.read_bytes())
        if path.name == "__init__.py":
            defined = [n.name for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)]
            assert defined == (["__getattr__"] if path.parent == PACKAGE else []), path
        inner = (node for node in ast.walk(tree) if node not in tree.body)
        late |= {
            ast.unparse(n).split()[1] for n in inner if isinstance(n, ast.Import | ast.ImportFrom)
        }
    ours = {"ufate.pipeline.in_process", "ufate.methods.image_extractor", "ufate.zoo"}
    not_in_an_audit = {"lightgbm", "sklearn"}
    drawing = {"matplotlib.axes", "ufate.report", "ufate.report.figure", "ufate.report.layout"}
    not_for_a_stored_classifier = {"pyarrow", "scipy.optimize"}
    late = {"sklearn" if name.startswith("sklearn.") else name for name in late}
    assert late == {
        "huggingface_hub",
        "transformers",
        *ours,
        *not_in_an_audit,
        *drawing,
        *not_for_a_stored_classifier,
    }


@pytest.mark.slow
def test_scoring_and_reporting_need_neither_torch_nor_snakemake():
    code = (
        "import sys, ufate; from ufate.pipeline.steps import present, probe, summarise;"
        "ufate.unfairness, ufate.distance; assert 'torch' not in sys.modules;"
        "import ufate.pipeline.steps.train; ufate.UFaTE, ufate.fair_encoders;"
        "assert 'snakemake' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
