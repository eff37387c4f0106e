"""The shipped config, as a user changes it."""

import yaml
from snakemake.utils import update_config

from tests.support.projects import ROOT
from ufate.pipeline.config import checked


def config_with(overlay):
    config = yaml.safe_load((ROOT / "config.yaml").read_bytes())
    update_config(config, yaml.safe_load(overlay))
    return checked(config)
