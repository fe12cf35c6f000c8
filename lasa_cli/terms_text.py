"""What `lasa terms` shows in a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from .terminal import table_text

_RANKINGS = {
    "class_of_type": "The class that each type points to, with its share of the rows that have a match",
    "misleading": "Terms that are more often wrong than right",
    "missed": "Labelled entities that the list misses most",
}


def _cell(value: Any) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}" if isinstance(value, float) else str(value)


def records_text(rows: Sequence[Mapping[str, Any]]) -> str:
    header = [name.replace("_", " ") for name in rows[0]]
    align = "".join("<" if isinstance(value, str) else ">" for value in rows[0].values())
    return table_text([header, *([_cell(value) for value in row.values()] for row in rows)], align)


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / max(whole, 1):.1%})"


def description_text(description: Mapping[str, Any]) -> str:
    facts = {
        "Terms": _cell(description["terms"]),
        **({"Ids": _cell(description["ids"])} if "ids" in description else {}),
        "With several types": _cell(description["several_types"]),
        "SHA-256": description["checksum"],
    }
    scores = description.get("classes", {})
    types = [
        {"type": kind, "terms": description["types"].get(kind, 0)} for kind in sorted({*description["types"], *scores})
    ]
    rankings = {title: description.get(name) for name, title in _RANKINGS.items()}
    if coverage := description.get("coverage"):
        facts["Rows with a match"] = _share(coverage["rows_with_match"], coverage["rows"])
        facts["Terms that occur"] = _share(coverage["terms_found"], description["terms"])
        facts["Matches"] = _cell(coverage["matches"])
        rankings = {"Commonest matches": coverage["commonest"]} | rankings
        for row in types:
            row["matches"] = coverage["matches_by_type"].get(row["type"], 0)
    for name, value in description.get("metrics", {}).items():
        facts[name.removeprefix("entity_").capitalize()] = _cell(value)
    for row in types if scores else ():
        row |= scores.get(row["type"], dict.fromkeys(next(iter(scores.values())), "-"))
    parts = [
        table_text([(f"{name}:", value) for name, value in facts.items()], "<<"),
        records_text(types) if types else "",
    ]
    parts += [f"{title}:\n{records_text(rows)}" for title, rows in rankings.items() if rows]
    return "\n\n".join(filter(None, parts))
