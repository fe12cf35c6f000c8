"""Where runs are kept. Several processes can share the work, and a restart goes on from what is finished."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lasa_hf.core.files_lasa import write_atomically

RUNS = Path(__file__).parents[2] / "outputs" / "entities"
SUMMARY = Path(__file__).parents[1] / "results" / "entities.json"

Result = dict[str, Any]


def run_once(name: str, job: Callable[[Path], Result]) -> None:
    """Give `job` an empty folder, unless it is finished or another process is at it."""
    RUNS.mkdir(parents=True, exist_ok=True)
    with suppress(Timeout), FileLock(RUNS / f"{name}.lock", timeout=0):
        if finished(name) is None:
            shutil.rmtree(RUNS / name, ignore_errors=True)
            (RUNS / name).mkdir()
            result = json.dumps(job(RUNS / name))
            write_atomically(RUNS / f"{name}.json", result.encode())
            print(name, result, flush=True)


def finished(name: str) -> Result | None:
    file = RUNS / f"{name}.json"
    return json.loads(file.read_bytes()) if file.exists() else None


def update_summary() -> dict[str, Result]:
    """The committed results, with those of this machine's runs in their place."""
    summary = json.loads(SUMMARY.read_bytes()) if SUMMARY.exists() else {}
    summary |= {file.stem: finished(file.stem) for file in RUNS.glob("*.json")}
    lines = (f" {json.dumps(name)}: {json.dumps(summary[name])}" for name in sorted(summary))
    write_atomically(SUMMARY, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
    return summary
