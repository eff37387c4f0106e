"""The models that a config selects, from the frozen lists and from local folders."""

import csv
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from ufate.checks import listing


class Library(NamedTuple):
    module: str  # ours, which fetches and loads its models
    scoring: str  # "probe" or "zero-shot"


LIBRARIES = {
    "timm": Library("ufate.zoo.timm_models", "probe"),
    "open_clip": Library("ufate.zoo.clip_models", "zero-shot"),
    "transformers": Library("ufate.zoo.transformers_models", "probe"),
    "transformers_clip": Library("ufate.zoo.transformers_models", "zero-shot"),
    "embeddings": Library("", "probe"),  # a user's stored features, which need no model
}
SELF_LISTING = ("timm", "open_clip")  # transformers has no list of its checkpoints
UNKNOWN = "unknown"
# The first match wins. A tag may also name the data of a later fine-tuning, so the largest
# corpora come first and ImageNet-1k last.
CORPORA = {
    "WebLI": r"webli",
    "JFT": r"jft",
    "Instagram": r"(^|_)(ig\d*[a-z]?|swag|wsl|swsl|seer)(_|$)",
    "DFN": r"dfn",
    "MetaCLIP": r"metaclip",
    "CommonPool": r"commonpool",
    "DataComp": r"datacomp",
    "LAION": r"laion",
    "Merged-2B": r"merged2b",
    "OpenAI WIT": r"openai",
    "LVD": r"lvd\d",
    "YFCC": r"yfcc|(^|_)ssl(_|$)",
    "Merged-38M": r"m38m",
    "Merged-30M": r"m30m",
    "CC12M": r"cc12m",
    "ImageNet-21k": r"inw?2[12]k",
    "ImageNet-12k": r"in12k",
    "ImageNet-1k": r"in1k",
}


@dataclass(frozen=True)
class Model:
    library: str
    name: str  # timm's architecture.tag, OpenCLIP's architecture/tag, or the hub's owner/name
    family: str = UNKNOWN
    corpus: str = UNKNOWN
    parameters: float | None = None  # millions
    path: str | None = None  # of a local checkpoint

    @property
    def full_name(self) -> str:
        return f"{self.library}/{self.name}"

    @property
    def size(self) -> float:
        """In millions of parameters. Where that is unknown, the size of a large model."""
        return self.parameters or 300

    @property
    def slug(self) -> str:
        """Safe as a folder's name. The hash keeps apart names that differ only in unsafe ways."""
        digest = hashlib.sha256(self.full_name.encode()).hexdigest()[:6]
        safe_name = re.sub(r"[^A-Za-z0-9_-]+", "-", self.full_name)
        return f"{safe_name[:100]}-{digest}"


def select(settings: Mapping[str, Any], lists: Path) -> list[Model]:
    """The models that the config's `zoo` asks for, sorted by name."""
    listed = frozen(lists) if settings["models"] else []
    by_name: dict[str, Model] = {}
    for entry in settings["models"]:
        for model in _models_of_entry(entry, listed):
            if not any(matches(model, pattern) for pattern in settings["exclude"]):
                by_name[model.full_name] = model
    for entry in settings["local"]:
        default_name = Path(entry["path"]).name.removesuffix(".npy")
        fields = {"name": default_name} | entry
        local = Model(**fields)
        if local.full_name in by_name:
            raise ValueError(f"The zoo has two models named {local.name!r}. Give one another name.")
        by_name[local.full_name] = local
    return sorted(by_name.values(), key=lambda model: model.full_name)


def _models_of_entry(entry: str | Mapping[str, Any], listed: list[Model]) -> list[Model]:
    """An entry of `zoo.models` is a pattern, alone or with a limit on the models' size."""
    if isinstance(entry, str):
        pattern = entry
        max_parameters = None
    else:
        pattern = entry["match"]
        max_parameters = entry.get("max_parameters")
    models = [model for model in listed if matches(model, pattern)]
    if not models:
        models = [_unlisted(pattern, listed)]
    if not max_parameters:
        return models
    return [
        model for model in models if model.parameters is None or model.parameters <= max_parameters
    ]


def backbone_named(name: str, settings: Mapping[str, Any], lists: Path) -> Model:
    """The one model of that name, among the zoo's local models or else among all others."""
    local_models = select({**settings, "models": []}, lists)
    matching = [model for model in local_models if matches(model, name)]
    if not matching:
        matching = select({"models": [name], "exclude": [], "local": []}, lists)
    if len(matching) > 1:
        names = listing(model.full_name for model in matching)
        raise ValueError(f"The backbone {name!r} must name one model, not {names}.")
    return matching[0]


def frozen(lists: Path) -> list[Model]:
    """Every model in the CSV files of the folder `lists`, which has one for each library."""
    models = []
    for library in LIBRARIES:
        if not LIBRARIES[library].module:
            continue
        with (lists / f"{library}.csv").open(encoding="utf-8") as file:
            rows = csv.reader(file)
            next(rows, None)  # the header
            for name, family, corpus, parameters in rows:
                size = float(parameters) if parameters else None
                models.append(Model(library, name, family=family, corpus=corpus, parameters=size))
    return models


def matches(model: Model, entry: str) -> bool:
    return fnmatchcase(model.full_name, entry) or fnmatchcase(model.name, entry)


def _unlisted(entry: str, listed: list[Model]) -> Model:
    """A model outside our lists: one that the installed library knows, or any on the hub."""
    prefix, _, rest = entry.partition("/")
    if prefix in LIBRARIES:
        library, name = prefix, rest
    elif rest:  # only OpenCLIP's names have a slash
        library, name = "open_clip", entry
    else:
        library, name = "timm", entry
    if _may_exist(library, name):
        return Model(library, name)
    names = []
    for model in listed:
        names += [model.name, model.full_name]
    nearest = get_close_matches(entry, names, n=1, cutoff=0)[0]
    raise ValueError(
        f"zoo.models has {entry!r}, which names no known model. Did you mean {nearest!r}? Any "
        "other image model on the hub goes by transformers/OWNER/NAME."
    )


def _may_exist(library: str, name: str) -> bool:
    if library in SELF_LISTING:
        return import_module(LIBRARIES[library].module).has_weights(name)
    if not LIBRARIES[library].module:
        return False
    return re.fullmatch(r"[\w.-]+/[\w.-]+", name) is not None  # the hub's owner/name


def corpus_of(tag: str) -> str:
    """A model's pre-training data, as far as its tag tells. Neither library has a field for it."""
    for corpus, pattern in CORPORA.items():
        if re.search(pattern, tag.lower()):
            return corpus
    return UNKNOWN
