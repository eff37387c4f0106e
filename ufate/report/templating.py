"""The pages' templates, with the functions that they call."""

import jinja2
import pandas as pd

from ufate.metrics.units import impact_ratio, points


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ufate.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"points": points, "impact_ratio": impact_ratio}
    environment.filters["points"] = points
    environment.filters["with_commas"] = "{:,}".format
    environment.tests["known"] = pd.notna
    return environment.get_template(name)
