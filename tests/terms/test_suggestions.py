import re

from lasa_hf import TermList
from lasa_hf.data.writing import table_bytes
from lasa_hf.terms.suggestions import FIELDS, Suggestions


def suggest(marked, known=(), min_count=1):
    """Texts mark the model's entities as [text|type|score]."""
    suggestions, texts = Suggestions(TermList(known)), []
    for line in marked:
        text, entities = "", []
        for number, part in enumerate(re.split(r"[\[\]]", line)):
            written, *facts = part.split("|")
            if number % 2:
                place = {"start": len(text), "end": len(text + written)}
                entities.append(place | {"label": facts[0], "score": float(facts[1])})
            text += written
        suggestions.add(text, entities)
        texts.append(text)
    return suggestions.ranked(texts, min_count)


MARKED = [
    "[Codeine|Drug|.9] or [aspirin|Drug|1], [codeine|Drug|.8]",
    "[codeine|Disease|.5] in [lead|Drug|.9] pipes [-|Drug|1]",
    "They [lead|Drug|.9], and lead, and lead, and lead to [gout|Disease|.8].",
]


def test_terms_are_ranked_by_how_surely_and_how_regularly_they_are_found():
    rows = suggest(MARKED, {"ASPIRIN": "Drug"})
    assert [tuple(row.values())[:5] for row in rows] == [
        ("codeine", "Drug", 2, 3, 0.85),
        ("gout", "Disease", 1, 1, 0.8),
        ("lead", "Drug", 2, 5, 0.9),
    ]
    assert rows[0]["example"] == "Codeine or aspirin, codeine"
    assert [row["term"] for row in suggest(MARKED, min_count=2)] == ["codeine", "lead"]


def test_the_table_is_safe_and_reads_back(tmp_path):
    rows = suggest(['[=SUM(A1)|X|1]\t"quoted"\x1b\n[two\nlines|X|.5]', f"[{'a ' * 101}|X|1]"])
    for name in ("new.tsv", "new.csv"):
        table = table_bytes((row.values() for row in rows), name[3:], FIELDS)
        assert (table.count(b"\n"), table.count(b"="), table.count(b"'="), table.count(b"\x1b")) == (3, 3, 3, 0)
        (tmp_path / name).write_bytes(table)
        assert TermList.load(tmp_path / name) == TermList({"=SUM(A1)": "X", "two lines": "X"})
