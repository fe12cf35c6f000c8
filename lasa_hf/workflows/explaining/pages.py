"""Explanations as HTML, with no script and no outside file.

The styles are inline and the colours translucent, so that a section suits any notebook and changes nothing in it.
"""

import html
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ...data.table import counted
from .wording import TRUNCATED, directions, number, outcome, unit

if TYPE_CHECKING:
    from .results import Explanation, PhraseRanking

# Blue and orange stay apart with every common colour blindness.
_TOWARD, _AGAINST = "30,130,255", "255,120,0"
# What HTML or UTF-8 cannot hold, and overrides that would reverse the text.
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")
_CELL = "padding:.15em 1.2em .15em 0;border:0;background:none;overflow-wrap:anywhere"


def _escaped(text: str) -> str:
    return html.escape(_UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text))


def _isolated(text: str) -> str:
    """Right-to-left text would otherwise reorder the words and numbers around it."""
    return f"<bdi>{_escaped(text)}</bdi>"


def _coloured(content: str, share: float, title: str = "") -> str:
    colour = _TOWARD if share >= 0 else _AGAINST
    style = (
        f"background:rgba({colour},{0.6 * abs(share):.2f});border-bottom:2px solid rgba({colour},.7);"
        "padding:.1em;border-radius:.25em"
    )
    return f'<span style="{style}" title="{title}">{content}</span>'


def _note(content: str) -> str:
    return f'<p style="margin:.6em 0;font-size:.9em">{content}</p>'


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        styles = [f"{_CELL};text-align:left", *[f"{_CELL};text-align:right;white-space:nowrap"] * (len(cells) - 1)]
        parts = (f'<{tag} style="{style}">{cell}</{tag}>' for style, cell in zip(styles, cells, strict=True))
        return f"<tr>{''.join(parts)}</tr>"

    lines = [line("th", header), *(line("td", row) for row in rows)]
    return f'<table style="border-collapse:collapse;font-size:.9em;margin:0">{"".join(lines)}</table>'


def _heading(content: str) -> str:
    return f'<h2 style="margin:.6em 0;font-size:1.15em">{content}</h2>'


def _section(parts: Iterable[str]) -> str:
    # The classes keep a notebook from typesetting what stands between two dollar signs.
    return f'<section class="tex2jax_ignore mathjax_ignore" dir="ltr">{"".join(parts)}</section>'


def explanation_section(explanation: "Explanation") -> str:
    task = explanation.task
    largest = max((abs(span.contribution) for span in explanation.spans), default=0) or 1
    parts = [_heading(f"{_isolated(explanation.label)}: {outcome(task, explanation.score)}")]
    for runs in explanation._runs():
        text = "".join(
            _escaped(run) if value is None else _coloured(_escaped(run), value / largest, number(value, "+"))
            for run, value in runs
        )
        style = "margin:.4em 0;font-size:1.15em;line-height:2;white-space:pre-wrap;overflow-wrap:anywhere"
        parts.append(f'<p dir="auto" style="{style};text-align:start">{text}</p>')
    if explanation.truncated:
        parts.append(_note(TRUNCATED))
    toward, against = directions(task, _isolated(explanation.label))
    parts.append(_note(f"{_coloured(toward, 0.7)} {_coloured(against, -0.7)}"))
    rows = [(_isolated(span.text), number(span.contribution, "+")) for span in explanation._strongest()]
    return _section([*parts, _table(("Strongest spans", f"Change in {unit(task)}"), rows)])


def ranking_section(ranking: "PhraseRanking") -> str:
    columns = []
    for label, phrases in ranking.toward.items():
        rows = [(_isolated(row.phrase), number(row.contribution, "+"), f"{row.rows:,}") for row in phrases]
        columns.append(
            f"<div>{_heading(f'Toward {_isolated(label)}')}{_table(('Phrase', 'Mean', 'Rows'), rows)}</div>"
        )
    return _section(
        [
            _note(
                f"The mean change in {unit(ranking.task)} that each phrase makes, in {counted(ranking.rows, 'row')}."
            ),
            f'<div style="display:flex;flex-wrap:wrap;gap:0 3em">{"".join(columns)}</div>',
        ]
    )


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
