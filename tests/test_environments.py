"""The conda environments of `envs/` hold what their rules import."""

import re
import sys
import tomllib
from collections import defaultdict
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path

import grimp
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tests.support.projects import ROOT
from ufate.data.registry import DATASETS
from ufate.methods.registry import METHODS
from ufate.zoo.catalogue import LIBRARIES

PYPI_NAMES = {"pytorch": "torch", "python-duckdb": "duckdb", "matplotlib-base": "matplotlib"}
# What a rule's `conda:` may say.
ENVIRONMENTS = {
    "ENVIRONMENT": ["ufate"],
    "IMAGE_ENVIRONMENT": ["images"],
    "environment_of": ["ufate", "images"],
    "IMAGE_ENVIRONMENT if ANY_IMAGES else ENVIRONMENT": ["ufate", "images"],
}
FOR_IMAGES_ONLY = "# tables need no"  # the comment on such an import within a function


def listed_in(environment):
    """Each library's versions, by its name on PyPI."""
    entries = yaml.safe_load((ROOT / f"envs/{environment}.yaml").read_text())["dependencies"]
    from_conda = [entry for entry in entries if isinstance(entry, str) and entry != "pip"]
    from_pip = [line for entry in entries if isinstance(entry, dict) for line in entry["pip"]]
    return {
        canonicalize_name(PYPI_NAMES.get(name, name)): SpecifierSet(versions)
        for name, versions in map(str.split, from_conda + from_pip)
    }


def steps_by_environment():
    steps = defaultdict(set)
    for file in ROOT.glob("workflow/rules/*.smk"):
        for rule in re.split(r"^rule ", file.read_text("utf-8"), flags=re.MULTILINE)[1:]:
            for step in re.findall(r"-m ufate\.pipeline (\w+):", rule):
                for environment in ENVIRONMENTS[re.search(r"conda:\n +(.+)", rule)[1]]:
                    steps[environment].add(f"ufate.pipeline.steps.{step}")
    return steps


def lines_of(module):
    return Path(find_spec(module).origin).read_text("utf-8").splitlines()


def imported_by_name(module):
    """From a registry, which no reading of import statements can see."""
    if module == "ufate.methods.runs":
        return [name for name, _ in METHODS.values()]
    if not module.startswith("ufate.pipeline.steps."):
        return []
    source = "\n".join(lines_of(module))
    registries = {"DATASETS": DATASETS, "LIBRARIES": LIBRARIES}
    used = [entries for name, entries in registries.items() if f"import_module({name}" in source]
    return [name for entries in used for name, _ in entries.values() if name]


def libraries_imported(graph, modules, with_images):
    """Each library, and one of our modules that imports it."""
    importers = {}
    seen = set()
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module in seen:
            continue
        seen.add(module)
        pending += imported_by_name(module)
        if "." in module:
            pending.append(module.rpartition(".")[0])
        lines = lines_of(module)
        for imported in graph.find_modules_directly_imported_by(module):
            places = graph.get_import_details(importer=module, imported=imported)
            statements = [lines[place["line_number"] - 1] for place in places]
            if not with_images and all(FOR_IMAGES_ONLY in line for line in statements):
                continue
            if imported.partition(".")[0] == "ufate":
                pending.append(imported)
            elif imported not in sys.stdlib_module_names:
                importers[imported] = module
    return importers


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph(
        "ufate", include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None
    )


@pytest.mark.parametrize("environment", ["ufate", "images"])
def test_an_environment_lists_every_library_that_its_rules_import(graph, environment):
    modules = ["ufate.pipeline.__main__", *steps_by_environment()[environment]]
    importers = libraries_imported(graph, modules, with_images=environment == "images")
    assert "torch" in importers  # so the rules were found and followed
    listed = listed_in(environment)
    distributions = packages_distributions()
    missing = {
        library: importer
        for library, importer in importers.items()
        if not any(canonicalize_name(name) in listed for name in distributions[library])
    }
    assert missing == {}


@pytest.mark.parametrize("environment", ["ufate", "images"])
def test_an_environment_asks_for_the_versions_that_the_package_does(environment):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    requirements = [Requirement(line) for group in groups for line in group]
    required = {canonicalize_name(library.name): library.specifier for library in requirements}
    listed = listed_in(environment)
    shared = listed.keys() & required.keys()
    assert {name: listed[name] for name in shared} == {name: required[name] for name in shared}
