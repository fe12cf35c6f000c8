"""The folder of a comparison, which keeps each finished run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...common.messages import warn
from ...core.checkpoint_lasa import check_format_version
from ...core.errors_lasa import DivergedError, LaSAError, OutputExistsError
from ...core.files_lasa import StrPath, check_writable, write_atomically
from ...data.writing import to_json
from ...train.resuming import changed_settings
from ...train.run_folder import exclusive
from .arms import Arm

FORMAT_VERSION = 1


def _read(path: Path) -> dict[str, Any]:
    try:
        saved = json.loads(path.read_bytes())
        version = saved.pop("format_version")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise LaSAError(f"{path} is damaged. Delete it to have it made again.") from error
    check_format_version(version, str(path), FORMAT_VERSION)
    return saved


class ComparisonFolder:
    def __init__(self, output: StrPath):
        self.path = Path(output)
        self._runs = self.path / "runs"
        self._recipe_file = self._runs / "recipe.json"
        # Marks a recipe that never gave a report because a run diverged. Another one may take its place.
        self._diverged = self._runs / "diverged"
        if self.path.exists() and not self._runs.is_dir() and (self.path.is_file() or any(self.path.iterdir())):
            raise OutputExistsError(f"{self.path} is not a comparison's folder. Name a new or empty `output`.")

    @contextmanager
    def claim(self, recipe: dict[str, Any]) -> Iterator[None]:
        """Keep other comparisons out."""
        for name in ("comparison.json", "report.html"):
            check_writable(self.path / name)
        self._runs.mkdir(parents=True, exist_ok=True)
        with exclusive(self._runs / "lock", f"Another comparison is running in {self.path}."):
            self.record_recipe(recipe)
            try:
                yield
            except DivergedError:
                if not (self.path / "comparison.json").exists():
                    self._diverged.touch()
                raise

    def recipe_for(self, asked: str) -> str:
        """A folder with runs of the standard recipe goes on with it, whatever `auto` would pick for a new one."""
        is_standard = self._has_runs() and (_read(self._recipe_file).get("recipe") or "standard") == "standard"
        return "standard" if is_standard and asked == "auto" else asked

    def takes_windows(self) -> bool:
        """A folder whose runs cut long texts goes on cutting them, so that its arms stay comparable."""
        return not self._has_runs() or bool(_read(self._recipe_file).get("windows"))

    def _has_runs(self) -> bool:
        return self._recipe_file.exists() and any(self._runs.glob("*.seed-*.json"))

    def record_recipe(self, recipe: dict[str, Any]) -> None:
        """Refuse to add to runs that had another one."""
        if self._has_runs() and (changed := changed_settings(_read(self._recipe_file), recipe)):
            if not self._diverged.exists():
                raise LaSAError(
                    f"The comparison in {self.path} began with other settings: {changed}. Go on with the same ones, "
                    "or name another `output`."
                )
            warn(f"A run in {self.path} diverged under other settings, so all are trained again.")
            for run in self._runs.glob("*.seed-*.json"):
                run.unlink()
        self._diverged.unlink(missing_ok=True)
        self._write(self._recipe_file, recipe)

    def find(self, arm: Arm, seed: int) -> dict[str, Any] | None:
        file = self._file(arm.name, seed)
        run = _read(file) if file.exists() else None
        # A run that records no checksum of these is judged by the model's weights.
        unrecorded = {name: arm.settings()[name] for name in ("config", "tokenizer")}
        if run and (changed := changed_settings(unrecorded | run.get("settings", {}), arm.settings())):
            raise LaSAError(f"{file} is a run of {arm.name!r} with other settings: {changed}. Name another `output`.")
        return run

    def keep(self, run: dict[str, Any]) -> None:
        self._write(self._file(run["arm"], run["seed"]), run)

    def save_report(self, report: dict[str, Any], page: str) -> None:
        write_atomically(self.path / "comparison.json", f"{to_json(report, indent=2)}\n".encode(errors="replace"))
        write_atomically(self.path / "report.html", page.encode())

    def _file(self, arm: str, seed: int) -> Path:
        return self._runs / f"{arm}.seed-{seed}.json"

    def _write(self, file: Path, content: dict[str, Any]) -> None:
        write_atomically(file, json.dumps({"format_version": FORMAT_VERSION, **content}, default=str).encode())
