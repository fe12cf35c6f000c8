"""`lasa train` in a process of its own, so that the page stays quick and can cancel it."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Thread
from typing import Any

from ...core.errors_lasa import LaSAError

_STEP = re.compile(r"Step ([\d,]+) of ([\d,]+)")


class Training:
    """It starts at once. It owns the folder `output`, and removes it unless the run succeeds and `then` is called."""

    def __init__(self, arguments: Sequence[str], output: Path, then: Callable[[dict[str, Any]], None]):
        self.log: list[str] = []
        self.share: float | None = None
        self.error, self._is_cancelled = "", False
        command = [sys.executable, "-P", "-X", "utf8", "-m", "lasa_cli", "train", *arguments, f"--output={output}"]
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(
            command, stdin=quiet, stdout=quiet, stderr=subprocess.PIPE, encoding="utf-8", errors="replace"
        )
        self._thread = Thread(target=self._follow, args=(output, then), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def cancel(self) -> None:
        self._is_cancelled = True
        self._process.kill()
        self._thread.join()

    def _follow(self, output: Path, then: Callable[[dict[str, Any]], None]) -> None:
        with self._process as process:
            for line in filter(None, map(str.strip, process.stderr or ())):
                if step := _STEP.match(line):
                    self.share = int(step[1].replace(",", "")) / int(step[2].replace(",", ""))
                else:
                    self.log.append(line)
                    self.share = None
        if not process.returncode:
            try:
                then(json.loads((output / "training.json").read_bytes()))
            except (LaSAError, OSError) as error:
                self.error = str(error)
            return
        shutil.rmtree(output, ignore_errors=True)
        if not self._is_cancelled:
            was_killed = process.returncode < 0 or not self.log
            self.error = "Training was stopped. It may have run out of memory." if was_killed else self.log[-1]
            self.error = self.error.removeprefix("lasa: error: ")
