"""Progress on standard error."""

import sys
from typing import Any

from tqdm.auto import tqdm


def progress_bar(description: str, unit: str, shown: bool, **settings: Any) -> tqdm:
    """A bar that stays away where standard error is no terminal."""
    return tqdm(desc=description, unit=unit, disable=None if shown else True, file=sys.stderr, leave=False, **settings)
