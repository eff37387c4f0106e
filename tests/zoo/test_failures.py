import errno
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
        (answered(401), True),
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
