"""The score and the number of spans against the dictionary's size, as SVG."""

from typing import Any

from .experiments import SIZES

_PANEL, _LEFT, _TOP, _BOTTOM = 330, 60, 50, 180
_BLUE = "rgb(30,130,255)"


def _panel(title: str, samples: list[list[float]], labels: list[str], shift: int) -> str:
    """Each size's values as dots, and a line through their means."""
    low, high = min(map(min, samples)), max(map(max, samples))
    places = [shift + _LEFT + step * (_PANEL - _LEFT - 50) / (len(samples) - 1) for step in range(len(samples))]

    def height(value: float) -> str:
        return f"{_BOTTOM - (value - low) / (high - low or 1) * (_BOTTOM - _TOP):.1f}"

    means = [sum(values) / len(values) for values in samples]
    points = " ".join(f"{x:.0f},{height(mean)}" for x, mean in zip(places, means, strict=True))
    parts = [f'<text x="{shift + _PANEL // 2}" y="20" font-weight="bold">{title}</text>']
    parts.append(f'<polyline points="{points}" fill="none" stroke="{_BLUE}" stroke-width="2"/>')
    for value in (low, (low + high) / 2, high):
        parts.append(f'<text x="{shift + 22}" y="{height(value)}" dy="4">{value:.1f}</text>')
    for x, label, values in zip(places, labels, samples, strict=True):
        parts.append(f'<text x="{x:.0f}" y="{_BOTTOM + 25}">{label}</text>')
        parts += (f'<circle cx="{x:.0f}" cy="{height(value)}" r="3" fill="{_BLUE}"/>' for value in values)
    return "\n".join([*parts, f'<text x="{shift + _PANEL // 2}" y="{_BOTTOM + 45}">Phrases in the dictionary</text>'])


def size_plot(summary: dict[str, Any]) -> str:
    by_name = {arm["name"]: arm for arm in summary["arms"]}
    arms = [by_name[name] for name in (*SIZES, "lasa")]
    labels = [f"{size:,}" for size in (*SIZES.values(), 400_000)]
    scores = [[100 * score for score in arm["scores"]] for arm in arms]
    size = f'width="{2 * _PANEL}" height="{_BOTTOM + 55}"'
    font = 'font-family="sans-serif" font-size="13" text-anchor="middle"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>\n'
        f'<rect {size} fill="white"/>\n'
        f"{_panel(summary['metric'] + ', each seed and the mean', scores, labels, 0)}\n"
        f"{_panel('Mean spans in a row', [[arm['mean_spans']] for arm in arms], labels, _PANEL)}\n</svg>\n"
    )
