"""The model cards and the HTML pages."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..common.messages import counted

# What HTML or UTF-8 cannot hold, and overrides that would reverse the text.
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")
_PAGES = Environment(
    loader=PackageLoader(__name__, ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(page: str, notebook: bool = False, **values: Any) -> str:
    """A whole HTML page, which needs no other file, or only its section for a `notebook`."""
    html = _PAGES.get_template(f"{page}.html.jinja").render(values, notebook=notebook, counted=counted)
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], html)
