"""How long a short request waits beside a text of 1 MB, and how much `lasa serve` works once that text's client left.

python -m benchmarks.deployment.long_text MODEL, on an idle Linux machine.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

SECONDS = 8
_NOTES = (Path(__file__).parents[2] / "examples/travel_notes.txt").read_text(encoding="utf-8")


def send(port: int, text: str) -> HTTPConnection:
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/predict", json.dumps({"inputs": [text]}), {"Content-Type": "application/json"})
    return connection


def waits(port: int, seconds: float) -> dict[str, int]:
    found, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        with closing(send(port, "The night train leaves from platform two.")) as connection:
            assert connection.getresponse().status == 200
        found.append(round(1000 * (time.perf_counter() - start)))
        time.sleep(0.05)
    return {"median_ms": round(median(found)), "longest_ms": max(found)}


def cpu_seconds(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(model: str) -> dict[str, object]:
    command = [sys.executable, "-m", "lasa_cli", "serve", model, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr is not None
            port = int(server.stderr.readline().rpartition(":")[2])
            waits(port, 1)
            alone = waits(port, 2)
            with closing(send(port, (_NOTES * (10**6 // len(_NOTES) + 1))[: 10**6])):
                beside = waits(port, SECONDS)
            before = cpu_seconds(server.pid)
            time.sleep(SECONDS)
            return {"alone": alone, "beside": beside, "cpu_seconds_after": round(cpu_seconds(server.pid) - before, 2)}
        finally:
            server.kill()


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
