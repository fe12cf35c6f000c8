"""From starting Python to one text's answer, in new processes that find their files in the system's cache."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from ..speed.timing import interleave
from ..store import Result
from .exports import STOCK, fp32_of, int8_of, texts

_ROUNDS = 5
# Linux's `ru_maxrss` would include the parent's peak.
_PEAK = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def first_answers(folder: Path) -> Result:
    (text,), file = texts(1), folder / "text.txt"
    file.write_text(text, encoding="utf-8")

    def runtime(export: Path) -> str:
        return f"import lasa_runtime; lasa_runtime.load({str(export)!r}).predict([{text!r}])"

    stock = f"pipeline('text-classification', {str(STOCK)!r})"
    command = ["predict", str(int8_of("banking77")), str(file)]
    programs = {
        "Stock `pipeline`": f"from transformers import pipeline; {stock}({text!r})",
        "`lasa_runtime`, fp32": runtime(fp32_of("banking77")),
        "`lasa_runtime`, int8": runtime(int8_of("banking77")),
        "The same with the LaSA head": runtime(int8_of("banking77-spans")),
        "`lasa predict`, int8": f"from lasa_cli.main import main; assert main({command}) == 0",
    }
    peaks = dict.fromkeys(programs, 0)

    def run(name: str, _: int) -> None:
        printed = subprocess.run(
            [sys.executable, "-c", programs[name] + _PEAK], capture_output=True, check=True
        ).stdout
        peaks[name] = max(peaks[name], int(printed.split()[-1]))

    seconds = interleave({name: partial(run, name) for name in programs}, _ROUNDS)
    return {name: {"seconds": round(seconds[name], 2), "mb": round(peaks[name] * 1024 / 1e6)} for name in programs}
