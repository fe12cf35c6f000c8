"""Tables of a `Store`'s figures, in the marked blocks of the manual's page of results."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from statistics import fmean, stdev

from .store import SEEDS, Result

PAGE = Path(__file__).parents[1] / "docs" / "results.md"

Summary = dict[str, Result]


def seed_runs(summary: Summary, name: str) -> list[Result]:
    """The finished runs, up to the first seed that lacks one."""
    return [summary[run] for run in takewhile(summary.__contains__, (f"{name}.{seed}" for seed in SEEDS))]


def spread(values: Sequence[float], sign: str = "") -> str:
    return f"{100 * fmean(values):{sign}.1f}" + (f" ± {100 * stdev(values):.1f}" if len(values) > 1 else "")


def lead(values: Sequence[float], others: Sequence[float]) -> str:
    return spread([value - other for value, other in zip(values, others, strict=True)], "+")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def fill_page(benchmark: str, tables: Mapping[str, Callable[[Summary], str]], summary: Summary) -> None:
    fill_blocks(benchmark, {name: write(summary) for name, write in tables.items()})


def fill_blocks(benchmark: str, tables: Mapping[str, str]) -> None:
    """Rewrite what stands between `<!-- benchmarks.BENCHMARK: TABLE -->` and `<!-- end -->`."""
    blocks = re.compile(rf"(<!-- benchmarks\.{benchmark}: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
    text = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(blocks.sub(lambda at: f"{at[1]}\n{tables[at[2]]}\n\n{at[3]}", text), encoding="utf-8")
