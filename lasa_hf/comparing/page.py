"""A comparison as one HTML page, with no script and no outside file."""

from typing import Any

from ..common.messages import counted
from ..templates.markup import escaped, heading, isolated, note, page, table
from .wording import Table, arm_table, difference_table, figure

_WIDTH, _ROW_HEIGHT, _MARGIN = 720, 30, 40
_LETTER_WIDTH = 7.5
_BLUE = "rgb(30,130,255)"


class _Plot:
    """A line for each name, over one horizontal scale."""

    def __init__(self, names: list[str], values: list[float], metric: str, sign: str = ""):
        self._names, self._metric, self._sign = names, metric, sign
        self._left = _LETTER_WIDTH * max(map(len, names)) + _MARGIN
        self._right = max(_WIDTH - _MARGIN, self._left + 300)
        self._low, self._high = min(values), max(values)
        self._marks: list[str] = []

    def _x(self, value: float) -> str:
        share = (value - self._low) / (self._high - self._low) if self._high > self._low else 0.5
        return f"{self._left + share * (self._right - self._left):.1f}"

    def dot(self, row: float, value: float) -> None:
        self._marks.append(
            f'<circle cx="{self._x(value)}" cy="{_y(row)}" r="5" fill="{_BLUE}" fill-opacity=".65">'
            f"<title>{figure(value, self._metric, self._sign)}</title></circle>"
        )

    def line(self, rows: tuple[float, float], values: tuple[float, float], style: str = 'stroke-width="2"') -> None:
        ends = f'x1="{self._x(values[0])}" x2="{self._x(values[1])}" y1="{_y(rows[0])}" y2="{_y(rows[1])}"'
        self._marks.append(f'<line {ends} stroke="currentColor" {style}/>')

    def svg(self, description: str) -> str:
        bottom = len(self._names) - 0.4
        self.line((bottom, bottom), (self._low, self._high), 'opacity=".4"')
        texts = [f'<text x="0" y="{_y(row) + 4}">{escaped(name)}</text>' for row, name in enumerate(self._names)]
        for value in sorted({self._low + (self._high - self._low) * step / 4 for step in range(5)}):
            self.line((bottom, bottom + 0.15), (value, value), 'opacity=".4"')
            label = figure(value, self._metric, self._sign)
            texts.append(f'<text x="{self._x(value)}" y="{_y(bottom) + 20}" text-anchor="middle">{label}</text>')
        box = f"0 0 {self._right + _MARGIN:.0f} {_y(bottom) + _ROW_HEIGHT}"
        settings = f'viewBox="{box}" role="img" aria-label="{description}" font-size="13" fill="currentColor"'
        return f"<svg {settings}>{''.join(self._marks + texts)}</svg>"


def _y(row: float) -> int:
    return round((row + 0.5) * _ROW_HEIGHT)


def _score_plot(report: dict[str, Any]) -> str:
    arms = report["arms"]
    plot = _Plot([arm["name"] for arm in arms], [score for arm in arms for score in arm["scores"]], report["metric"])
    for row, arm in enumerate(arms):
        plot.line((row - 0.35, row + 0.35), (arm["mean"], arm["mean"]))
        for score in arm["scores"]:
            plot.dot(row, score)
    return plot.svg("Each run's score, by arm")


def _difference_plot(report: dict[str, Any]) -> str:
    differences = report["differences"]
    intervals = [each["interval"] or [each["mean"]] * 2 for each in differences]
    reach = max(abs(end) for interval in intervals for end in interval)
    plot = _Plot([row[0] for row in difference_table(report)[1:]], [-reach, reach], report["metric"], "+")
    plot.line((-0.4, len(differences) - 0.4), (0, 0), 'stroke-dasharray="3" opacity=".6"')
    for row, (each, interval) in enumerate(zip(differences, intervals, strict=True)):
        plot.line((row, row), tuple(interval))
        plot.dot(row, each["mean"])
    return plot.svg("Each difference with its interval")


def _table(rows: Table) -> str:
    header, *body = ([isolated(cell) for cell in row] for row in rows)
    return f'<div style="overflow-x:auto;margin:1em 0">{table(header, body)}</div>'


def report_page(report: dict[str, Any]) -> str:
    data, first = report["data"], report["runs"][0]
    recipe = {name: value for name, value in first["recipe"].items() if name != "seed"}
    recipe |= {"shots": report["shots"], "freeze_encoder": report["freeze_encoder"]}
    arms = {
        run["arm"]: ", ".join(f"{key}={value}" for key, value in run["settings"].items()) for run in report["runs"]
    }
    parts = [
        f"<h1>Comparison on {isolated(data['name'])}</h1>",
        f"<p><strong>{escaped(report['verdict'])}</strong></p>",
        note(
            f"Each arm was trained with {counted(len(report['seeds']), 'seed')} on {first['training_rows']:,} rows, "
            f"and scored on {data['held_out_rows']:,} others: {isolated(data['held_out'])}."
        ),
        heading("Scores"),
        _score_plot(report),
        note("A dot is a run, and the bar is the mean. In the table, ± is the standard deviation over seeds."),
        _table(arm_table(report)),
        heading("Differences"),
        _difference_plot(report),
        note("Each interval covers seeds and held-out rows. About one in twenty misses, so many arms invite a fluke."),
        _table(difference_table(report)),
        heading("Settings"),
        *(note(f"{escaped(name)}: {isolated(settings)}") for name, settings in arms.items()),
        note(escaped("All arms: " + ", ".join(f"{name}={value}" for name, value in recipe.items()))),
    ]
    return page("LaSA comparison", "\n".join(parts))
