"""Explanations as text for a terminal."""

from lasa_hf.common.messages import counted
from lasa_hf.quality.explaining.results import Explanation, PhraseRanking
from lasa_hf.quality.explaining.wording import TRUNCATED, directions, number, outcome, unit

from .terminal import printable, printable_lines, table_text

# Blues and oranges of the 256-colour palette, weakest first. The text on them is black in every theme.
_TOWARD, _AGAINST = (195, 153, 117, 75), (230, 223, 215, 208)
_NEGLIGIBLE = 0.05


def _coloured(text: str, share: float) -> str:
    shades = _TOWARD if share > 0 else _AGAINST
    shade = shades[min(int(abs(share) * len(shades)), len(shades) - 1)]
    style = "4" if abs(share) < _NEGLIGIBLE else f"38;5;16;48;5;{shade}"
    return f"\x1b[{style}m{text}\x1b[0m"


def explanation_text(explanation: Explanation, colour: bool) -> str:
    """Without colour, each span is in brackets with its number."""
    task, label = explanation.task, printable(str(explanation.label))

    def shown(run: str, value: float | None, share: float) -> str:
        if value is None:
            return printable_lines(run)
        return _coloured(printable(run), share) if colour else f"[{printable(run)} {number(value, '+')}]"

    lines = [f"{label}: {outcome(task, explanation.score)}", ""]
    lines += ["".join(shown(*run) for run in runs) for runs in explanation._runs()]
    if explanation.truncated:
        lines += ["", TRUNCATED]
    toward, against = directions(task, label)
    key = f"  {_coloured(toward, 0.7)} {_coloured(against, -0.7)}" if colour else ""
    lines += ["", f"Change in {unit(task)}{key}"]
    # The text comes last, where right-to-left characters cannot upset the columns.
    if strongest := [(number(span.contribution, "+"), span.text) for span in explanation._strongest()]:
        lines.append(table_text(strongest, "><"))
    return "\n".join(lines) + "\n"


def ranking_text(ranking: PhraseRanking) -> str:
    lines = [f"The mean change in {unit(ranking.task)} that each phrase makes, in {counted(ranking.rows, 'row')}."]
    for label, phrases in ranking.toward.items():
        rows = [(number(row.contribution, "+"), f"{row.rows:,}", row.phrase) for row in phrases]
        lines += ["", f"Toward {printable(label)}", table_text([("mean", "rows", "phrase"), *rows], ">><")]
    return "\n".join(lines) + "\n"
