"""A table as Markdown and as LaTeX, with any markup in its text escaped."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

LATEX = str.maketrans(
    {
        "&": r"\&",
        "%": r"\%",
        "$": r"\$",
        "#": r"\#",
        "_": r"\_",
        "{": r"\{",
        "}": r"\}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "\n": " ",
        "×": r"$\times$",
        "±": r"$\pm$",
        "−": "$-$",
        "†": r"$\dagger$",
        "‡": r"$\ddagger$",
        "§": r"$\mathsection$",
        "√": r"$\surd$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "\N{GREEK SMALL LETTER ALPHA}": r"$\alpha$",
        "β": r"$\beta$",
        "γ": r"$\gamma$",
        "δ": r"$\delta$",
        "ε": r"$\epsilon$",
        "θ": r"$\theta$",
        "λ": r"$\lambda$",
        "μ": r"$\mu$",
        "σ": r"$\sigma$",
        "τ": r"$\tau$",
    }
)


class Number(NamedTuple):
    """A cell that lines up with the others of its column, whatever follows it."""

    digits: str
    after: str = ""
    bold: bool = False


def markdown(table: pd.DataFrame, caption: str) -> str:
    rows = [
        [_markdown_cell(name) for name in table.columns],
        ["---:" if _is_numeric(cells) else "---" for _, cells in table.items()],
    ]
    for cells in table.to_numpy():
        rows.append([_markdown_cell(cell) for cell in cells])
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    return _markdown_text(caption) + "\n\n" + "".join(lines)


def latex(table: pd.DataFrame, caption: str, label: str = "") -> str:
    """It needs the packages booktabs and graphicx."""
    alignments = ""
    headings = []
    columns = []
    for name, cells in table.items():
        heading = _latex_cell(str(name))
        columns.append([_latex_cell(cell) for cell in cells])
        if not _is_numeric(cells):
            alignments += "l"
        elif any(cell.after for cell in cells):  # what follows the digits gets a second column
            columns.append([_latex_cell(cell.after).replace(" ", "~") for cell in cells])
            alignments += "r@{}l"
            heading = rf"\multicolumn{{2}}{{c}}{{{heading}}}"
        else:
            alignments += "r"
        headings.append(heading)

    unnumbered = re.sub(r"^Table \d\. ", "", caption)
    lines = [r"\begin{table*}", rf"\caption{{{unnumbered.translate(LATEX)}}}"]
    if label:
        lines.append(rf"\label{{tab:{label}}}")
    lines += [
        r"\centering",
        r"\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        _latex_row(headings),
        r"\midrule",
        *(_latex_row(row) for row in zip(*columns, strict=True)),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _is_numeric(cells: pd.Series) -> bool:
    return any(isinstance(cell, Number) for cell in cells)


def _markdown_text(text: str) -> str:
    """A closing bracket is escaped only where it would make a link."""
    return re.sub(r"[\\`*_|<>&~$]|\](?=\()", r"\\\g<0>", text.replace("\n", " "))


def _markdown_cell(cell: str | Number) -> str:
    if isinstance(cell, str):
        return _markdown_text(cell)
    digits = f"**{cell.digits}**" if cell.bold else cell.digits
    return digits + _markdown_text(cell.after)


def _latex_cell(cell: str | Number) -> str:
    if isinstance(cell, str):
        return cell.translate(LATEX)
    digits = cell.digits.translate(LATEX)
    # Unlike \textbf, this bold is no wider, so the decimal points still line up.
    return rf"{{\fontseries{{b}}\selectfont {digits}}}" if cell.bold else digits


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
