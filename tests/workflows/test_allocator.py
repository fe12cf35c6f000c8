import os
import platform
from pathlib import Path

import pytest
import torch

from lasa_hf.train.allocator import keeping_freed_memory

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")

BLOCK = 200 << 20


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def is_kept():
    block = torch.ones(BLOCK, dtype=torch.uint8)
    held = resident()
    del block
    return held - resident() < BLOCK / 2


def test_memory_is_kept_inside_and_returned_afterwards():
    with keeping_freed_memory(torch.device("cpu")):
        assert is_kept()
        inside = resident()
    assert inside - resident() > BLOCK / 2


@pytest.mark.parametrize(("device", "variable"), [("cuda", "UNRELATED"), ("cpu", "MALLOC_TRIM_THRESHOLD_")])
def test_accelerators_and_a_users_own_settings_are_left_alone(monkeypatch, device, variable):
    monkeypatch.setenv(variable, "1000000")
    monkeypatch.setattr("ctypes.CDLL", lambda _: pytest.fail("The allocator was touched."))
    with keeping_freed_memory(torch.device(device)):
        pass
