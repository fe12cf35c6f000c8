"""The output folder of a training run: resumable until it holds a model, and never overwritten after."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from transformers import TrainingArguments

from ..common.messages import logger, warn
from ..common.new_folder import LAST_FILE, WORK_FOLDER, move_files
from ..core.errors_lasa import DivergedError, LaSAError, OutputExistsError
from ..core.files_lasa import StrPath, write_atomically
from .hub import Upload, prepare_upload
from .resuming import changed_settings


def exclusive(lock_file: Path, refusal: str) -> AbstractContextManager[Any]:
    try:
        return FileLock(lock_file).acquire(timeout=0)
    except Timeout:
        raise OutputExistsError(refusal) from None


class RunFolder:
    """Until the run ends, everything is in `work`: the Trainer's checkpoints, and the model in `staging`."""

    def __init__(self, output: StrPath):
        self.path = Path(output)
        self.work = self.path.absolute() / WORK_FOLDER
        self.staging = self.work / "model"
        self._recipe_file = self.work / "recipe.json"

    def check(self, resume: bool) -> None:
        if (self.path / LAST_FILE).exists():
            raise OutputExistsError(f"{self.path} holds a finished model. Name another `output`.")
        if self.path.exists() and not self.path.is_dir():
            raise OutputExistsError(f"{self.path} is a file. `output` names a folder.")
        contents = [*self.path.glob("*"), *self.work.glob("*")]
        if not self._recipe_file.exists() and any(path.name not in (WORK_FOLDER, "lock") for path in contents):
            raise OutputExistsError(f"{self.path} holds other files. Name a new or empty folder.")
        if not resume and self.last_checkpoint():
            raise OutputExistsError(f"{self.path} holds an unfinished run. Continue it with `resume`, or delete it.")

    def last_checkpoint(self) -> Path | None:
        """The newest whole one. The Trainer writes its state last, so a kill leaves that absent or cut off."""
        steps = {}
        for state in self.work.glob("checkpoint-*/trainer_state.json"):
            try:
                steps[json.loads(state.read_bytes())["global_step"]] = state.parent
            except (KeyError, TypeError, ValueError):
                continue
        return steps[max(steps)] if steps else None

    @contextmanager
    def start(
        self,
        args: TrainingArguments,
        settings: dict[str, Any],
        checksums: dict[str, Any],
        hub_arguments: Mapping[str, Any],
        resume: bool,
    ) -> Iterator[tuple[str | None, Upload | None]]:
        """Hold the folder for a run. Gives what to pass to `Trainer.train` and, in the first process, the upload."""
        logger.info(f"Settings: {', '.join(f'{name}={value}' for name, value in settings.items())}")
        with ExitStack() as stack:
            upload = None
            with args.main_process_first(local=False):
                if args.process_index == 0:
                    upload = prepare_upload(self.path, hub_arguments, has_terms="terms" in checksums)
                    stack.enter_context(self._claim(settings | checksums))
                checkpoint = self.last_checkpoint() if resume else None
            if checkpoint:
                logger.info(f"Resuming from {checkpoint.name}.")
            elif resume and any(self.work.glob("checkpoint-*")):
                warn(f"No checkpoint in {self.work} has a whole trainer_state.json: starting afresh.")
            elif resume:
                logger.info("No checkpoint yet: starting afresh.")
            yield str(checkpoint) if checkpoint else None, upload

    @contextmanager
    def _claim(self, recipe: dict[str, Any]) -> Iterator[None]:
        """Keep other runs out, and refuse to continue one that had another recipe."""
        self.work.mkdir(parents=True, exist_ok=True)
        with exclusive(self.work / "lock", f"Another run is training in {self.path}."):
            if self.last_checkpoint():
                self._check_recipe(recipe)
            write_atomically(self._recipe_file, json.dumps(recipe, default=str).encode())
            shutil.rmtree(self.staging, ignore_errors=True)
            try:
                yield
            except DivergedError:
                # Its checkpoints lead only to the same end, and would keep other settings out.
                shutil.rmtree(self.work, ignore_errors=True)
                raise

    def _check_recipe(self, recipe: dict[str, Any]) -> None:
        try:
            saved = dict(json.loads(self._recipe_file.read_bytes()))
        except (TypeError, ValueError) as error:
            raise LaSAError(f"{self._recipe_file} is damaged. Delete {self.work} to start afresh.") from error
        if changed := changed_settings(saved, recipe):
            raise LaSAError(
                f"The run in {self.path} began with other settings: {changed}. Resume it with the same ones, or "
                "name another `output`."
            )

    def publish(self, texts: dict[str, str]) -> None:
        """Move the staged model into place, with these text files."""
        for name, text in texts.items():
            (self.staging / name).write_text(text, encoding="utf-8", errors="backslashreplace")
        # The Trainer's pickled arguments.
        (self.staging / "training_args.bin").unlink(missing_ok=True)
        move_files(self.staging, self.path)
        shutil.rmtree(self.work, ignore_errors=True)
