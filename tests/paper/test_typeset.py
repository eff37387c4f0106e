import re
import shutil
import subprocess

import pandas as pd
import pytest

from tests.support.methods import RULE, with_rule
from ufate.paper import typeset
from ufate.paper.comparison_table import comparison_table
from ufate.paper.first_table import first_table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
def test_the_latex_compiles_in_two_columns_with_its_labels(with_a_small_group, tmp_path):
    studies, names = {"t_1": with_a_small_group}, {"sharp": "β-VAE #2"}
    tables = {
        "table1": first_table(studies, {"t_1": True}, RULE | {"share": 0.001}, names),
        "marked": first_table({"t": with_rule(share=0.001)[0]}, {"t": False}, RULE, names),
        "comparison": comparison_table(studies, "sharp", names),
        "empty": comparison_table({"t": with_rule(lambda run: False)[0]}, "dst", {}),
    }
    body = "".join(typeset.latex(each.shown, each.caption, name) for name, each in tables.items())
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + body + r"\end{document}", "utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout
    assert not re.search(rb"Overfull|Warning: Font", done.stdout)
    assert all(f"tab:{name}" in (tmp_path / "paper.aux").read_text() for name in tables)


def test_text_stays_text_in_markdown_and_latex():
    table = pd.DataFrame({"a_b": [r"<b>x|y</b> \input{z} 5% [l](u)"]})
    assert r"| \<b\>x\|y\</b\> \\input{z} 5% [l\](u) |" in typeset.markdown(table, "")
    latex = typeset.latex(table, "Table 1. $ & #")
    assert r"\textbackslash{}input\{z\} 5\%" in latex
    assert r"\caption{\$ \& \#}" in latex
