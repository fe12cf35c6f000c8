"""Tables of a `Store`'s figures, in the marked blocks of a page of the manual."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from statistics import fmean, stdev

from lasa_hf.core.files_lasa import write_atomically

from .store import SEEDS, Result

Summary = dict[str, Result]


def seed_runs(summary: Summary, name: str) -> list[Result]:
    """The finished runs, up to the first seed that lacks one."""
    return [summary[run] for run in takewhile(summary.__contains__, (f"{name}.{seed}" for seed in SEEDS))]


def spread(values: Sequence[float], sign: str = "") -> str:
    return f"{100 * fmean(values):{sign}.1f}" + (f" ± {100 * stdev(values):.1f}" if len(values) > 1 else "")


def lead(values: Sequence[float], others: Sequence[float]) -> str:
    return spread([value - other for value, other in zip(values, others, strict=True)], "+")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def fill_page(page: Path, benchmark: str, tables: Mapping[str, Callable[[Summary], str]], summary: Summary) -> None:
    """Rewrite what stands between `<!-- benchmarks.BENCHMARK: TABLE -->` and `<!-- end -->`."""
    blocks = re.compile(rf"(<!-- benchmarks\.{benchmark}: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
    text = page.read_text(encoding="utf-8")
    write_atomically(page, blocks.sub(lambda at: f"{at[1]}\n{tables[at[2]](summary)}\n\n{at[3]}", text).encode())
