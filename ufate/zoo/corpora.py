"""A model's pre-training data, as far as its tag tells. No field of either library names it."""

import re

from ufate.zoo.catalogue import UNKNOWN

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


def corpus_of(tag: str) -> str:
    return next((name for name, sign in CORPORA.items() if re.search(sign, tag.lower())), UNKNOWN)
