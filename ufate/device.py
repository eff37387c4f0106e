"""Where torch computes."""

import logging

import torch

from ufate.checks import check_choice


def choose_device(device: str) -> torch.device:
    """With `cuda` a GPU must be there; `auto` says so when it falls back to the CPU."""
    check_choice("device", device, ("auto", "cpu", "cuda"))
    if device == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if device == "cuda":
        raise ValueError("device is 'cuda', but torch finds no CUDA device. Use 'auto' or 'cpu'.")
    logging.getLogger(__name__).warning("No CUDA device was found: computing on the CPU.")
    return torch.device("cpu")
