"""Where a model runs, and whether bf16 is quick there."""

import os
import platform
from pathlib import Path
from typing import TypeAlias

import torch

from ..core.errors_lasa import LaSAError

Device: TypeAlias = str | torch.device | None


def choose_device(asked: Device) -> torch.device:
    """By default the accelerator, if there is one."""
    accelerator = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    if asked is None:
        return accelerator or torch.device("cpu")
    try:
        device = torch.device(asked)
    except (RuntimeError, TypeError):
        raise LaSAError(f"`device` has to be a name such as cpu, cuda, cuda:1 or mps, not {asked!r}.") from None
    if device.type == "cpu":
        return device
    found = [f"{accelerator.type}:{n}" for n in range(torch.accelerator.device_count())] if accelerator else []
    if f"{device.type}:{device.index or 0}" not in found:
        raise LaSAError(f"`device='{device}'` is not available. This torch finds {', '.join(['cpu', *found])}.")
    return device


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
