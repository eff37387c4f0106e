"""A table of text as Markdown and as LaTeX, in both of which its text stays text."""

import re

import pandas as pd

LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "×": r"$\times$", "λ": r"$\lambda$", "\n": " "}
)


def markdown(table: pd.DataFrame, caption: str) -> str:
    def plain(text: str) -> str:
        return re.sub(r"[\\`*_|<>&~$]|\](?=\()", r"\\\g<0>", text.replace("\n", " "))

    head, *body = (" | ".join(map(plain, row)) for row in [table.columns, *table.to_numpy()])
    lines = [head, " | ".join(["---"] * table.shape[1]), *body]
    return plain(caption) + "\n\n" + "".join(f"| {line} |\n" for line in lines)


def latex(table: pd.DataFrame, caption: str) -> str:
    """It needs the packages booktabs and graphicx."""
    head, *body = (
        " & ".join(cell.translate(LATEX) for cell in row) + r" \\"
        for row in [table.columns, *table.to_numpy()]
    )
    unnumbered = re.sub(r"^Table \d\. ", "", caption)
    lines = [
        r"\begin{table*}",
        rf"\caption{{{unnumbered.translate(LATEX)}}}",
        r"\resizebox{\textwidth}{!}{%",
        rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
