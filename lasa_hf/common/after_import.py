"""Acting once another package has been imported, without importing it."""

import sys
import threading
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def after_import(package: str, action: Callable[[], None], *, needs: str) -> None:
    """Call `action` now if `package` is imported, and else before its import returns.

    Args:
        needs: The package whose modules `action` imports. If one of them is what imports `package`, it is half
            made at that moment, so `action` waits for its end.
    """
    sys.meta_path.insert(0, _Finder(package, action, needs))
    if sys.modules.get(package):
        action()


class _Imports(threading.local):
    unfinished = 0
    action_is_due = False


class _Finder:
    def __init__(self, package: str, action: Callable[[], None], needs: str):
        self._package, self._action, self._needs = package, action, f"{needs}."
        self._imports = _Imports()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != self._package and not name.startswith(self._needs):
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in others if hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: self._execute(execute, module)
        return spec

    def _execute(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        imports = self._imports
        imports.unfinished += 1
        try:
            execute(module)
        finally:
            imports.unfinished -= 1
        imports.action_is_due |= module.__name__ == self._package
        if imports.action_is_due and not imports.unfinished:
            imports.action_is_due = False
            self._action()
