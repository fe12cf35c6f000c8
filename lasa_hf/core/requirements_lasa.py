"""Telling the user how to install an optional dependency."""

import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, requires


def install_command(extra: str, *packages: str) -> str:
    """The packages, at the versions that the extra allows. lasa_hf is not on PyPI, so its own name is no help."""
    wanted = {package: package for package in packages}
    with suppress(PackageNotFoundError):  # A checkpoint's copy of this code runs without the package.
        for line in requires("lasa-hf") or ():
            requirement, _, marker = line.partition(";")
            name = re.split(r"[^\w.-]", requirement)[0]
            if name in wanted and f'extra == "{extra}"' in marker:
                wanted[name] = f'"{requirement.strip()}"'
    return f"pip install {' '.join(wanted.values())}"
