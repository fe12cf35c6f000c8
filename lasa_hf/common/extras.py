"""Optional dependencies."""

from importlib.util import find_spec

from ..core.errors_lasa import MissingExtraError


def require(extra: str, purpose: str, *modules: str) -> None:
    """Fail before the work, with the command that installs what is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingExtraError(
            f'{purpose} needs {", ".join(missing)}. In your clone of lasa_hf, run: pip install ".[{extra}]"'
        )
