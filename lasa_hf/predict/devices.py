"""Where a model runs, and whether bf16 is quick there."""

import os
import platform
from pathlib import Path
from typing import TypeAlias

import torch

from ..common.messages import warn
from ..core.errors_lasa import LaSAError

Device: TypeAlias = str | torch.device | None

_FORKED = "This process is a fork of one that has used the GPU, so it cannot use that."


def choose_device(asked: Device) -> torch.device:
    """By default the accelerator, if there is one."""
    is_lost = _lost_by_forking()
    accelerator = torch.accelerator.current_accelerator() if not is_lost and torch.accelerator.is_available() else None
    if asked is None:
        if is_lost:
            warn(f"{_FORKED} It runs on the CPU instead.")
        return accelerator or torch.device("cpu")
    try:
        device = torch.device(asked)
    except (RuntimeError, TypeError):
        raise LaSAError(f"`device` has to be a name such as cpu, cuda, cuda:1 or mps, not {asked!r}.") from None
    if device.type == "cpu":
        return device
    if is_lost:
        raise LaSAError(f"{_FORKED} Start it with the 'spawn' method, or pass `device='cpu'`.")
    found = [f"{accelerator.type}:{n}" for n in range(torch.accelerator.device_count())] if accelerator else []
    if f"{device.type}:{device.index or 0}" not in found:
        raise LaSAError(f"`device='{device}'` is not available. This torch finds {', '.join(['cpu', *found])}.")
    return device


def _lost_by_forking() -> bool:
    """torch has this test under a private name only, and not for each kind of accelerator."""
    built_for = torch.accelerator.current_accelerator()
    return built_for is not None and getattr(torch.get_device_module(built_for), "_is_in_bad_fork", bool)()


def bf16_is_fast(on_cpu: bool) -> bool:
    if not on_cpu:
        # Emulated bf16 saves no time, and on Apple's GPUs it saves only memory.
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return False
    # A kernel or a hypervisor can list AMX and yet refuse a process its registers.
    if _cpu_passes("_is_amx_tile_supported") and _cpu_passes("_init_amx") and _onednn_may_use("AMX"):
        return True
    # AVX512-BF16 doubles the products of a cycle on AMD's cores. Intel's issue it too slowly to gain.
    return _cpu_passes("_is_avx512_bf16_supported") and _is_amd() and _onednn_may_use("BF16", "FP16", "AMX", "AVX10")


def _cpu_passes(test: str) -> bool:
    """torch has these tests under private names only."""
    return getattr(torch.cpu, test, bool)()


def _onednn_may_use(*marks: str) -> bool:
    """torch's bf16 kernels are oneDNN's, whose instructions a variable can limit."""
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "DEFAULT"
    return any(mark in limit.upper() for mark in ("DEFAULT", "ALL", *marks))


def _is_amd() -> bool:
    facts = Path("/proc/cpuinfo")
    return "AuthenticAMD" in (facts.read_text() if facts.exists() else platform.processor())
