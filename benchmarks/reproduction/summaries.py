"""What is committed of a comparison: its recipe, scores and differences, without the runs."""

import json
from pathlib import Path
from typing import Any

from lasa_hf.core.files_lasa import write_atomically

RESULTS = Path(__file__).parents[1] / "results"


def summarise(report: dict[str, Any]) -> dict[str, Any]:
    """From what `compare` returns. An arm's `scores` and `precisions` are in the order of the `seeds`."""
    first = report["runs"][0]
    precisions: dict[str, list[str]] = {arm["name"]: [] for arm in report["arms"]}
    for run in report["runs"]:
        precisions[run["arm"]].append("bf16" if run["recipe"]["bf16"] else "fp32")
    return {
        "model": first["settings"]["model"],
        "data": report["data"] | {"training_rows": first["training_rows"]},
        "recipe": {name: value for name, value in first["recipe"].items() if name not in ("seed", "bf16")},
        **_part(report, "freeze_encoder", "metric", "seeds"),
        "arms": [
            _part(arm, "name", "scores", "mean", "deviation", "mean_spans") | {"precisions": precisions[arm["name"]]}
            for arm in report["arms"]
        ],
        "differences": [_part(each, "arm", "baseline", "mean", "interval") for each in report["differences"]],
    }


def _part(whole: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: whole[key] for key in keys}


def save_summary(name: str, summary: dict[str, Any]) -> None:
    write_atomically(RESULTS / f"{name}.json", f"{json.dumps(summary, indent=1)}\n".encode())


def load_summary(name: str) -> dict[str, Any] | None:
    file = RESULTS / f"{name}.json"
    return json.loads(file.read_bytes()) if file.exists() else None


def lead(summary: dict[str, Any], arm: str, other: str) -> tuple[float, float, float]:
    """How far `arm` is ahead of `other`, and the interval."""
    found = next(each for each in summary["differences"] if {each["arm"], each["baseline"]} == {arm, other})
    sign = 1 if found["arm"] == arm else -1
    low, high = sorted(sign * end for end in found["interval"])
    return sign * found["mean"], low, high
