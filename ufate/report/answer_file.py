"""answer.json: the first screen, for a program."""

import json
import math
from dataclasses import asdict
from typing import Any

from ufate import storage
from ufate.metrics.units import Row
from ufate.metrics.verdict import Verdict
from ufate.report.means import mean_differences
from ufate.report.notes import notes
from ufate.results.audit import Result
from ufate.results.verdicts import verdicts_of


def answer_of(result: Result) -> dict[str, Any]:
    tables = result.tables
    rows = tables["audit"] if "audit" in tables else tables["costs"].query("method == 'dst'")
    by_verdict = zip(verdicts_of(result), rows.to_dict("records"), strict=True)
    answer = {
        "verdicts": [_entry(verdict, row) for verdict, row in by_verdict],
        "notes": list(dict.fromkeys([*notes(result), *result.subject.origin.notes])),
    }
    for name in ("changes", "scenarios"):
        if name in tables:
            answer[name] = tables[name].to_dict("records")
    if differences := mean_differences(result):
        answer["mean_differences"] = differences
    return _plain(answer)


def answer_text(result: Result) -> str:
    return json.dumps(answer_of(result), indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _entry(verdict: Verdict, row: Row) -> dict[str, Any]:
    has_figure = verdict.void is None
    return {
        "model": verdict.model,
        "notion": verdict.scope.notion,
        "unfairness": verdict.unfairness if has_figure else None,
        "low": verdict.low if has_figure else None,
        "high": verdict.high if has_figure else None,
        "limit": verdict.limit,
        "passes": verdict.passes,
        "void": verdict.void and f"It {verdict.void}.",
        "failing": [gap.group for gap in verdict.failing],
        "failing_gaps": [gap._asdict() for gap in verdict.failing],
        **asdict(verdict.scope),
        "groups": [name for name in verdict.scope.groups if name not in verdict.not_adjusted],
        "groups_left_out": [*verdict.scope.groups_left_out, *verdict.not_adjusted],
        "figures": row,
    }


def _plain(value: Any) -> Any:
    """In JSON's own types. It has no NaN or infinity, so those are null."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None:
        return None
    value = storage.storable(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
