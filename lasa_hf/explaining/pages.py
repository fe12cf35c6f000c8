"""Explanations as HTML, with no script and no outside file.

The styles are inline and the colours translucent, so that a section suits any notebook and changes nothing in it.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..common.messages import counted
from ..templates.markup import escaped, heading, isolated, note, table
from .wording import TRUNCATED, directions, number, outcome, unit

if TYPE_CHECKING:
    from .results import Explanation, PhraseRanking

# Blue and orange stay apart with every common colour blindness.
_TOWARD, _AGAINST = "30,130,255", "255,120,0"


def _coloured(content: str, share: float, title: str = "") -> str:
    colour = _TOWARD if share >= 0 else _AGAINST
    style = (
        f"background:rgba({colour},{0.6 * abs(share):.2f});border-bottom:2px solid rgba({colour},.7);"
        "padding:.1em;border-radius:.25em"
    )
    return f'<span style="{style}" title="{title}">{content}</span>'


def _section(parts: Iterable[str]) -> str:
    # The classes keep a notebook from typesetting what stands between two dollar signs.
    return f'<section class="tex2jax_ignore mathjax_ignore" dir="ltr">{"".join(parts)}</section>'


def explanation_section(explanation: "Explanation") -> str:
    task = explanation.task
    largest = max((abs(span.contribution) for span in explanation.spans), default=0) or 1
    parts = [heading(f"{isolated(explanation.label)}: {outcome(task, explanation.score)}")]
    for runs in explanation._runs():
        text = "".join(
            escaped(run) if value is None else _coloured(escaped(run), value / largest, number(value, "+"))
            for run, value in runs
        )
        style = "margin:.4em 0;font-size:1.15em;line-height:2;white-space:pre-wrap;overflow-wrap:anywhere"
        parts.append(f'<p dir="auto" style="{style};text-align:start">{text}</p>')
    if explanation.truncated:
        parts.append(note(TRUNCATED))
    toward, against = directions(task, isolated(explanation.label))
    parts.append(note(f"{_coloured(toward, 0.7)} {_coloured(against, -0.7)}"))
    rows = [(isolated(span.text), number(span.contribution, "+")) for span in explanation._strongest()]
    return _section([*parts, table(("Strongest spans", f"Change in {unit(task)}"), rows)])


def ranking_section(ranking: "PhraseRanking") -> str:
    columns = []
    for label, phrases in ranking.toward.items():
        rows = [(isolated(row.phrase), number(row.contribution, "+"), f"{row.rows:,}") for row in phrases]
        columns.append(f"<div>{heading(f'Toward {isolated(label)}')}{table(('Phrase', 'Mean', 'Rows'), rows)}</div>")
    return _section(
        [
            note(
                f"The mean change in {unit(ranking.task)} that each phrase makes, in {counted(ranking.rows, 'row')}."
            ),
            f'<div style="display:flex;flex-wrap:wrap;gap:0 3em">{"".join(columns)}</div>',
        ]
    )
