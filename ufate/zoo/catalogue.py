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
from typing import Any

from ufate.checks import listing

# Library → (the module that fetches and loads its models, how they are scored).
LIBRARIES = {
    "timm": ("ufate.zoo.timm_models", "probe"),
    "open_clip": ("ufate.zoo.clip_models", "zero-shot"),
    "transformers": ("ufate.zoo.transformers_models", "probe"),
    "transformers_clip": ("ufate.zoo.transformers_models", "zero-shot"),
    "embeddings": ("", "probe"),  # a user's stored features, which need no model
}
SELF_LISTING = ("timm", "open_clip")  # transformers has no list of its checkpoints
UNKNOWN = "unknown"
ENTRY_KEYS = ("match", "max_parameters")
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
        return f"{re.sub(r'[^A-Za-z0-9_-]+', '-', self.full_name)[:100]}-{digest}"


def select(settings: Mapping[str, Any], lists: Path) -> list[Model]:
    listed = frozen(lists) if settings["models"] else []
    chosen: dict[str, Model] = {}
    for entry in settings["models"]:
        match, most = (entry, None) if isinstance(entry, str) else map(entry.get, ENTRY_KEYS)
        for model in [model for model in listed if matches(model, match)] or [
            _unlisted(match, listed)
        ]:
            too_large = most and (model.parameters or 0) > most
            if not (too_large or any(matches(model, each) for each in settings["exclude"])):
                chosen[model.full_name] = model
    models = list(chosen.values())
    for entry in settings["local"]:
        local = Model(**{"name": Path(entry["path"]).name.removesuffix(".npy")} | entry)
        if any(model.full_name == local.full_name for model in models):
            raise ValueError(f"The zoo has two models named {local.name!r}. Give one another name.")
        models.append(local)
    return sorted(models, key=lambda model: model.full_name)


def backbone_named(name: str, settings: Mapping[str, Any], lists: Path) -> Model:
    """Any model that the zoo could have, its local ones too."""
    local = select({**settings, "models": []}, lists)
    found = [model for model in local if matches(model, name)]
    found = found or select({"models": [name], "exclude": [], "local": []}, lists)
    if len(found) > 1:
        names = listing(model.full_name for model in found)
        raise ValueError(f"The backbone {name!r} must name one model, not {names}.")
    return found[0]


def frozen(lists: Path) -> list[Model]:
    models = []
    for library in (name for name in LIBRARIES if LIBRARIES[name][0]):
        with (lists / f"{library}.csv").open(encoding="utf-8") as file:
            for name, family, corpus, parameters in list(csv.reader(file))[1:]:
                size = float(parameters) if parameters else None
                models.append(Model(library, name, family, corpus, size))
    return models


def matches(model: Model, entry: str) -> bool:
    return fnmatchcase(model.full_name, entry) or fnmatchcase(model.name, entry)


def _unlisted(entry: str, listed: list[Model]) -> Model:
    """One that the installed library knows, or that a user asks transformers for."""
    library, _, name = entry.partition("/")
    if library not in LIBRARIES:
        library, name = "open_clip" if name else "timm", entry
    if library in SELF_LISTING:
        known = import_module(LIBRARIES[library][0]).has_weights(name)
    else:
        known = LIBRARIES[library][0] and re.fullmatch(r"[\w.-]+/[\w.-]+", name)
    if known:
        return Model(library, name)
    names = [each for model in listed for each in (model.name, model.full_name)]
    nearest = get_close_matches(entry, names, n=1, cutoff=0)[0]
    raise ValueError(
        f"zoo.models has {entry!r}, which names no known model. Did you mean {nearest!r}? Any "
        "other image model on the hub goes by transformers/OWNER/NAME."
    )


def corpus_of(tag: str) -> str:
    """A model's pre-training data, as far as its tag tells. Neither library has a field for it."""
    return next((name for name, sign in CORPORA.items() if re.search(sign, tag.lower())), UNKNOWN)
