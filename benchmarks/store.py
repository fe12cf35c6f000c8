"""Where runs are kept. Several processes can share the work, and a restart goes on from what is finished."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lasa_hf.core.files_lasa import write_atomically

SEEDS = (42, 43, 44)

Result = dict[str, Any]


class Store:
    """The runs are in outputs/NAME, and their figures in benchmarks/results/NAME.json."""

    def __init__(self, name: str):
        self.runs = Path(__file__).parents[1] / "outputs" / name
        self.summary = Path(__file__).with_name("results") / f"{name}.json"

    def run_once(self, name: str, job: Callable[[Path], Result], wait: bool = False) -> None:
        """Give `job` an empty folder, unless it is finished or another process is at it, which it can `wait` for."""
        self.runs.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout), FileLock(self.runs / f"{name}.lock", timeout=-1 if wait else 0):
            if self.finished(name) is None:
                shutil.rmtree(self.runs / name, ignore_errors=True)
                (self.runs / name).mkdir()
                result = json.dumps(job(self.runs / name))
                write_atomically(self.runs / f"{name}.json", result.encode())
                print(name, result, flush=True)

    def finished(self, name: str) -> Result | None:
        file = self.runs / f"{name}.json"
        return json.loads(file.read_bytes()) if file.exists() else None

    def update_summary(self) -> dict[str, Result]:
        """The committed results, with those of this machine's runs in their place."""
        summary = json.loads(self.summary.read_bytes()) if self.summary.exists() else {}
        summary |= {file.stem: result for file in self.runs.glob("*.json") if (result := self.finished(file.stem))}
        lines = (f" {json.dumps(name)}: {json.dumps(summary[name])}" for name in sorted(summary))
        write_atomically(self.summary, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
        return summary
