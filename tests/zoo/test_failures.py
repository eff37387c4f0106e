import errno
import os
import subprocess
import sys
import urllib.error

import pytest
import requests
import torch

from ufate.zoo.failures import ModelError, blaming_the_model


def answered(status):
    response = requests.Response()
    response.status_code = status
    return requests.HTTPError(response=response)


@pytest.mark.parametrize(
    ("cause", "the_models"),
    [
        (OSError(errno.EDQUOT, "Disk quota exceeded"), False),
        (OSError(errno.ENOSPC, "No space left on device"), False),
        (RuntimeError("IO Error: Disk quota exceeded (os error 122)"), False),
        (RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR"), False),
        (torch.OutOfMemoryError("CUDA out of memory"), False),
        (requests.ConnectionError("Name or service not known"), False),
        (urllib.error.URLError("timed out"), False),
        (ImportError("SiglipTokenizer requires the protobuf library"), False),
        (ValueError("You need to have sentencepiece or tiktoken installed"), False),
        (answered(503), False),
        (answered(429), False),
        (answered(401), False),
        (answered(403), False),
        (answered(407), False),
        (answered(404), True),
        (FileNotFoundError(errno.ENOENT, "No such file"), True),
        (RuntimeError("size mismatch for head.weight"), True),
    ],
    ids=repr,
)
def test_the_blame_follows_the_cause_however_a_library_wraps_it(cause, the_models):
    def download():
        try:
            raise cause
        except Exception:
            raise FileNotFoundError("Failed to download the file.")  # noqa: B904 (as OpenCLIP does)

    with pytest.raises(ModelError if the_models else FileNotFoundError), blaming_the_model():
        download()


FETCHES = """
import sys, time
time.sleep = lambda seconds: None  # between the hub's own retries
from importlib import import_module
from ufate.zoo.catalogue import LIBRARIES, Model
from ufate.zoo.failures import ModelError

for library, name in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        import_module(LIBRARIES[library].module).fetch(Model(library, name))
    except Exception as error:
        print("model" if isinstance(error, ModelError) else "machine")
"""


@pytest.mark.slow
def test_only_what_the_hub_itself_refuses_is_the_models_fault(server, tmp_path):
    """The loopback hub answers 401 as for a gated model, and 404 for any file that it lacks."""
    blamed = {503: "machine", 429: "machine", 403: "machine", 401: "model", 404: "model"}
    arguments = []
    for status, depth in zip(blamed, (18, 26, 34, 50, 101), strict=True):
        tag = "bt" if depth == 26 else "a1"
        server.files[f"/timm/resnet{depth}.{tag}_in1k/resolve/main/model.safetensors"] = status
        server.files[f"/timm/resnet{depth}.{tag}_in1k/resolve/main/pytorch_model.bin"] = status
        server.files[f"/a/b{status}/resolve/main/config.json"] = b'{"model_type": "vit"}'
        server.files[f"/a/b{status}/resolve/main/preprocessor_config.json"] = status
        arguments += ["timm", f"resnet{depth}.{tag}_in1k", "transformers", f"a/b{status}"]
    hub = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path)}
    hub |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    run = [sys.executable, "-c", FETCHES, *arguments]
    printed = subprocess.run(run, env=os.environ | hub, capture_output=True, text=True, check=True)
    assert printed.stdout.split() == [blame for blame in blamed.values() for _ in range(2)]
