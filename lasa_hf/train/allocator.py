"""Keeping the memory that one training step frees for the next one."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

# The parameters of glibc's `mallopt`.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_KEEPING = {_TRIM_THRESHOLD: -1, _MMAP_MAX: 0}
# glibc cannot be asked for its thresholds. It raises them to these by itself, once large blocks have been freed.
_USUAL = {_TRIM_THRESHOLD: 64 << 20, _MMAP_THRESHOLD: 32 << 20, _MMAP_MAX: 65536}


def _is_untuned_glibc() -> bool:
    tuned = "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", "") or any(
        name.startswith(("MALLOC_TRIM", "MALLOC_MMAP", "MALLOC_TOP")) for name in os.environ
    )
    return platform.libc_ver()[0] == "glibc" and not tuned


@contextmanager
def keeping_freed_memory(device: torch.device) -> Iterator[None]:
    """glibc returns a step's activations and gradients to the system, and the next step waits for each page again.

    Not for masked language models: their huge logits of changing size leave holes that double the peak.
    """
    if device.type != "cpu" or not _is_untuned_glibc():
        yield
        return
    libc = ctypes.CDLL(None)
    for setting in _KEEPING.items():
        libc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in _USUAL.items():
            libc.mallopt(*setting)
        libc.malloc_trim(0)
