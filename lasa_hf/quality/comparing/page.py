"""A comparison as one HTML page."""

from typing import Any

from ...templates import render
from . import wording


def report_page(report: dict[str, Any]) -> str:
    recipe = {name: value for name, value in report["runs"][0]["recipe"].items() if name != "seed"}
    recipe |= {"shots": report["shots"], "freeze_encoder": report["freeze_encoder"]}
    intervals = [each["interval"] or [each["mean"]] * 2 for each in report["differences"]]
    reach = max(abs(end) for interval in intervals for end in interval)
    return render("comparison", report=report, wording=wording, recipe=recipe, intervals=intervals, reach=reach)
