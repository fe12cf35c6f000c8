"""What the installed package hands to this code, which also runs without it, as a checkpoint's copy."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


class Host:
    """Set by `lasa_hf` as it is imported. The values here are those of a copy."""

    # Folders whose modules go into a checkpoint beside these. In a copy they stand here already.
    more_code: tuple[Path, ...] = ()
    # From a file's bytes and name to its text. Without it, text is UTF-8.
    decode: Callable[[bytes, str], str] | None = None
    default_dictionary: Callable[[], Any] | None = None
    # From a path and an encoding to a term list's entries, and from its items and a suffix to a table's bytes.
    read_terms: Callable[[Any, str | None], list[str]] | None = None
    terms_table: Callable[[Any, str], bytes] | None = None
    # From an adapter's name and the arguments of `from_pretrained`, to arguments that hold the merged weights.
    adapter_arguments: Callable[[Any, dict[str, Any]], dict[str, Any]] | None = None


host = Host()
