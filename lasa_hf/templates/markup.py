"""Pieces of HTML pages, with inline styles. Users' text goes in through `escaped` or `isolated` only."""

import html
import re
from collections.abc import Iterable, Sequence

# What HTML or UTF-8 cannot hold, and overrides that would reverse the text.
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")
_CELL = "padding:.15em 1.2em .15em 0;border:0;background:none;overflow-wrap:anywhere"


def escaped(text: str) -> str:
    return html.escape(_UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text))


def isolated(text: str) -> str:
    """Right-to-left text would otherwise reorder the words and numbers around it."""
    return f"<bdi>{escaped(text)}</bdi>"


def note(content: str) -> str:
    return f'<p style="margin:.6em 0;font-size:.9em">{content}</p>'


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        styles = [f"{_CELL};text-align:left", *[f"{_CELL};text-align:right;white-space:nowrap"] * (len(cells) - 1)]
        parts = (f'<{tag} style="{style}">{cell}</{tag}>' for style, cell in zip(styles, cells, strict=True))
        return f"<tr>{''.join(parts)}</tr>"

    lines = [line("th", header), *(line("td", row) for row in rows)]
    return f'<table style="border-collapse:collapse;font-size:.9em;margin:0">{"".join(lines)}</table>'


def heading(content: str) -> str:
    return f'<h2 style="margin:.6em 0;font-size:1.15em">{content}</h2>'


def page(title: str, section: str) -> str:
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
</head>
<body style="font-family:system-ui,sans-serif;max-width:50em;margin:1em auto;padding:0 1em">
{section}
</body>
</html>
"""
