"""What a result's page says, as plain text."""

import html
import re

from ufate.report.answers import Answer, about_proxies
from ufate.report.notes import notes


def said(study_or_audit):
    """Its notes, and its answers in full."""
    result = study_or_audit.result
    found = list(notes(result))
    for notion in result.options.notions:
        answer = Answer(result, notion)
        found += [f"{answer.words.title}.", *answer.sentences()]
        found += [command.line for command in answer.commands()]
    return " ".join(" ".join([*found, about_proxies(result) or ""]).split())


def text_of(folder):
    page = (folder / "report.html").read_text("utf-8")
    page = re.sub(r"<(style|script|svg).*?</\1>|<[^>]+>", " ", page, flags=re.DOTALL)
    return " ".join(html.unescape(page).split())
