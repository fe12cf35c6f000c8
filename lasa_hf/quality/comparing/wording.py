"""A comparison's figures as words and table cells, for the terminal and the page alike."""

from typing import Any

from .arms import LASA, LIST_ALONE, NO_LIST, NO_SEGMENTATION, PLAIN, RULES_FIRST, WITH_LIST
from .summary import BETTER, SAME, UNKNOWN, WORSE

Table = list[tuple[str, ...]]

_NAMES = {
    LASA: "LaSA",
    PLAIN: "the plain encoder",
    NO_SEGMENTATION: "the same head without segmentation",
    NO_LIST: "the model without the list",
    LIST_ALONE: "the list alone",
    RULES_FIRST: "the list's matches before that model's entities",
    WITH_LIST: "the model with the list",
}


def figure(value: float, metric: str, sign: str = "") -> str:
    """Scores are in points out of 100, and an error is in the data's own units."""
    return f"{value:{sign}.4g}" if metric == "rmse" else f"{100 * value:{sign}.1f}"


def interval_text(difference: dict[str, Any], metric: str) -> str:
    return " to ".join(figure(end, metric, "+") for end in difference["interval"] or ())


def verdict(differences: list[dict[str, Any]], metric: str) -> str:
    """A sentence for each difference, with those of LaSA itself first."""
    own = [each for each in differences if each["arm"] == LASA]
    sentences = [_sentence(each, metric) for each in own]
    outcomes = {each["baseline"]: each["outcome"] for each in own}
    if outcomes.get(PLAIN) == BETTER and outcomes.get(NO_SEGMENTATION, BETTER) != BETTER:
        sentences.append("So the head helps here, and nothing shows that the spans do.")
    # Beside LaSA, the arm without segmentation is a control: it gets a sentence only where it measurably differs.
    others = (
        each
        for each in differences
        if each["arm"] != LASA and (each["arm"] not in outcomes or each["outcome"] in (BETTER, WORSE))
    )
    return " ".join([*sentences, *(_sentence(each, metric) for each in others)])


def _sentence(difference: dict[str, Any], metric: str) -> str:
    arm, baseline = (_NAMES.get(difference[key], f"arm {difference[key]}") for key in ("arm", "baseline"))
    size = f"{metric} {figure(difference['mean'], metric, '+')}"
    if difference["outcome"] == UNKNOWN:
        return f"One seed cannot tell {arm} from {baseline} ({size})."
    size += f", 95% interval {interval_text(difference, metric)}"
    if difference["outcome"] == SAME:
        return f"There is no measurable difference between {arm} and {baseline} ({size})."
    return f"{arm[0].upper()}{arm[1:]} is {difference['outcome']} than {baseline} ({size})."


def arm_table(report: dict[str, Any]) -> Table:
    metric = report["metric"]
    rows: Table = [("Arm", metric, "Each seed", "Training", "Weights", "Trained", "Spans a row")]
    for arm in report["arms"]:
        spread = "" if arm["deviation"] is None else f" ± {figure(arm['deviation'], metric)}"
        rows.append(
            (
                arm["name"],
                figure(arm["mean"], metric) + spread,
                ", ".join(figure(score, metric) for score in arm["scores"]),
                f"{arm['training_seconds']:,.1f} s",
                *(f"{arm[key] / 1e6:.2f}M" for key in ("parameters", "trained_parameters")),
                "" if arm["mean_spans"] is None else f"{arm['mean_spans']:.1f}",
            )
        )
    return rows


def difference_table(report: dict[str, Any]) -> Table:
    metric = report["metric"]
    rows: Table = [("Arm less baseline", "Difference", "95% interval", "Outcome", "McNemar's p, each seed")]
    for each in report["differences"]:
        tests = ", ".join(f"{test['p']:.2g}" for test in each["mcnemar"])
        figures = figure(each["mean"], metric, "+"), interval_text(each, metric)
        rows.append((f"{each['arm']} − {each['baseline']}", *figures, each["outcome"], tests))
    return rows if report["differences"][0]["mcnemar"] else [row[:-1] for row in rows]
