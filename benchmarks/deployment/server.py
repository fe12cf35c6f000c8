"""`lasa serve` under clients that each send one text as soon as they have the last answer, and check it."""

import asyncio
import json
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

import lasa_runtime

from ..store import Result
from .exports import int8_of, texts

CLIENTS = 32
MINUTES = 5
# In 8 bits, a last digit that depends on the batch's shape can round the other way.
_TOLERANCE = 0.01


def under_load(_: Path) -> Result:
    export = int8_of("banking77")
    expected = lasa_runtime.load(export).predict(texts(3000))
    command = [sys.executable, "-m", "lasa_cli", "serve", str(export), "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr is not None
            port = int(server.stderr.readline().rpartition(":")[2])
            return asyncio.run(_measure(port, server.pid, expected))
        finally:
            server.terminate()


async def _measure(port: int, process: int, expected: list[dict[str, Any]]) -> Result:
    counts: Counter[str] = Counter()
    waits: list[float] = []
    began = time.perf_counter()

    async def client(number: int) -> None:
        generator = random.Random(number)
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (start := time.perf_counter()) < began + 60 * MINUTES:
            row, key = generator.choice(expected), counts["sent"]
            counts["sent"] += 1
            body = json.dumps({"inputs": [{"text": row["text"], "id": key}]}).encode()
            writer.write(
                b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
            )
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            answer = json.loads(await reader.readexactly(int(head.split(b"content-length:")[1].split()[0])))
            waits.append(time.perf_counter() - start)
            if head.split()[1] == b"200":
                (found,) = answer
                is_close = abs(found.pop("score") - row["score"]) < _TOLERANCE
                is_same = found == {"text": row["text"], "id": key, "label": row["label"]}
                counts["right" if is_close and is_same else "wrong"] += 1
        writer.close()

    clients = asyncio.gather(*map(client, range(CLIENTS)), return_exceptions=True)
    memory = []
    for _ in range(MINUTES):
        await asyncio.sleep(60)
        memory.append(
            round(int(Path(f"/proc/{process}/status").read_text().split("VmRSS:")[1].split()[0]) * 1024 / 1e6)
        )
    await clients
    median, p99 = (round(1000 * float(np.percentile(waits, share))) for share in (50, 99))
    return {
        "requests": counts["sent"],
        "wrong": counts["wrong"],
        "lost": counts["sent"] - counts["right"] - counts["wrong"],
        "a_second": round(counts["right"] / (time.perf_counter() - began)),
        "median_ms": median,
        "p99_ms": p99,
        "mb_each_minute": memory,
    }
