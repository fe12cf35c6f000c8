"""Users' mistakes, whose messages say what to do. Any other exception is a bug."""

import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, requires


class LaSAError(ValueError):
    """Something that the caller can put right: a setting, a file or a model. The message says what, and how."""


# Each of these is also the built-in kind that a caller would expect.


class MissingFileError(LaSAError, FileNotFoundError):
    pass


class OutputExistsError(LaSAError, FileExistsError):
    pass


class UnavailableError(LaSAError, OSError):
    """The Hub, or a model that another one rests on, is out of reach."""


class MissingExtraError(LaSAError, ImportError):
    pass


class ArgumentTypeError(LaSAError, TypeError):
    pass


class DivergedError(LaSAError):
    """Training has left weights that nothing can be made of."""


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
