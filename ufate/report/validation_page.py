"""A scorecard's page for its validator: one file that opens offline."""

from pathlib import Path, PurePath
from urllib.parse import quote

import pandas as pd

from ufate.checks import readable
from ufate.metrics.units import points
from ufate.package import __version__
from ufate.report.templating import template
from ufate.report.words import words_of
from ufate.results.validation import Validation


def page_beside(file: Path) -> Path:
    return file.with_name(f"{file.name.removesuffix('.safetensors')}.html")


def is_page_of(page: Path, file: Path) -> bool:
    """Whether we wrote it, for a file of that name."""
    if not page.is_file():
        return False
    with page.open("rb") as content:
        return _mark(readable(file.name)).encode() in content.read(2000)


def _mark(file_name: str) -> str:
    return f'<meta name="generator" content="ufate export {quote(file_name)}">'


def validation_page(validation: Validation, file_name: str, digest: str) -> str:
    """`digest` is the SHA-256 of the scorecard's file."""
    from ufate.report import chart  # matplotlib is slow to import, and most commands draw nothing

    classifier, subject = validation.classifier, validation.subject
    description = classifier.description
    words = words_of(validation.curves["dst"])
    model = {"model": "This scorecard", "method": None, "verdict": ""}
    models = pd.DataFrame([model | description.estimate._asdict()])
    charts = [chart.chart_of(validation.curves, models, [], validation.scorecards)]
    features = classifier.points.groupby("feature", sort=False)
    return template("validation.html").render(
        mark=_mark(file_name),
        target=subject.target,
        file_name=file_name,
        digest=digest,
        version=__version__,
        sources={PurePath(name).name: sha for name, sha in subject.origin.inputs.items()},
        description=description,
        card=description.scorecard,
        features={name: lines.to_dict("records") for name, lines in features},
        columns={column.name: column for column in description.columns},
        stability=stability(validation.changes),
        scorecards=validation.scorecards.to_dict("records"),
        words=words,
        charts=charts,
        legend=list(chart.legend_of(charts, [], dst=True, models=True)),
        has_dst=True,
    )


def stability(changes: list[float]) -> str:
    if not changes:
        return "How many decisions change with other rows was not checked: there are too few rows."
    mean = sum(changes) / len(changes)
    each = ", ".join(f"{points(share)}%" for share in changes)
    return (
        f"Fitted again to resampled rows, it decides {points(mean)}% of the study's rows "
        f"otherwise. That is the mean of {len(changes)} bootstrap samples: {each}."
    )
