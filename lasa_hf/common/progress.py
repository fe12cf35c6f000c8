"""Progress on standard error."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

# One for all bars, so that they stack. Under a bar, all that is written to standard error passes through it.
_CONSOLE = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


@dataclass
class Bar:
    progress: Progress | None = None
    note: str = ""
    _drawn_at: float = -math.inf

    def update(self, count: int = 1) -> None:
        if self.progress:
            self.progress.update(self.progress.task_ids[0], advance=count, note=self.note)
            if time.monotonic() > self._drawn_at + 0.1:
                self.progress.refresh()
                self._drawn_at = time.monotonic()


@contextmanager
def progress_bar(
    description: str, unit: str, shown: bool, total: int | None = None, initial: int = 0
) -> Iterator[Bar]:
    """A bar that stays away where standard error is neither a terminal nor a notebook."""
    if not shown or not (find_spec("ipywidgets") if _CONSOLE.is_jupyter else sys.stderr.isatty()):
        yield Bar()
        return
    count = f"{{task.completed:,}}{f'/{total:,}' if total else ''} {unit}s"
    times = [TimeElapsedColumn(), TimeRemainingColumn()] if total else [TimeElapsedColumn()]
    progress = Progress(
        *[TextColumn(description, markup=False), BarColumn(20), TextColumn(count), *times],
        TextColumn("{task.fields[note]}", markup=False),
        console=_CONSOLE,
        auto_refresh=False,  # Its thread could hold a lock while a data loader forks.
        speed_estimate_period=math.inf,
        transient=True,
        redirect_stdout=False,
    )
    progress.add_task(description, total=total, completed=initial, note="")
    with progress:
        _CONSOLE.show_cursor()  # A run that is killed or suspended could not bring it back.
        yield Bar(progress)
