"""Optional dependencies."""

from importlib.util import find_spec

from ..core.errors_lasa import MissingExtraError, install_command


def require(extra: str, purpose: str, *modules: str) -> None:
    """Fail before the work, with the command that installs what is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingExtraError(f"{purpose} needs {', '.join(missing)}. Run: {install_command(extra, *missing)}")
