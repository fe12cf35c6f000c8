"""Words with tags, in other columns, spellings and layouts."""

import pytest

from lasa_hf.tasks import Tagging
from tests.data.helpers import cells, examples, marked, read, write

pytestmark = pytest.mark.filterwarnings("error")

SENTENCES = [
    [("Ann", "B-PER"), ("Lee", "I-PER"), ("left", "O"), (".", "O")],
    [("It", "O"), ("was", "O"), ("Rome", "B-LOC"), (".", "O")],
    [("So", "O"), ("he", "O"), ("said", "O"), (".", "O")],
]
FOUND = [["Ann Lee/PER"], ["Rome/LOC"], []]


def lines(pattern, gap="\n", spell=str):
    return gap.join(
        "".join(
            pattern.format(word=word, tag=spell(tag), n=n, s=s, first="" if n > 1 else f"Sentence: {s}") + "\n"
            for n, (word, tag) in enumerate(sentence, start=1)
        )
        for s, sentence in enumerate(SENTENCES)
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", lines("{tag} {word}")),
        ("a.txt", lines("{word} {tag} NN")),
        ("a.txt", lines("doc7 {word} NN B-NP {tag}")),
        ("a.iob2", "# text = Ann\n" + lines("{n}\t{word}\t{tag}\t-\tjo")),
        ("a.txt", "Wort Etikett\n" + lines("{word} {tag}")),
        ("a.tsv", "id\ttoken\tner\n\n" + lines("{n}\t{word}\t{tag}")),
        ("a.txt", lines("{word}\t{tag}", spell=lambda tag: "_".join(tag.split("-")[::-1]))),
        ("a.conllu", lines("{n}\t{word}\t_\tX" + "\t_" * 5 + "\tSpaceAfter=No|NER={tag}").replace("|NER=O", "")),
        ("a.txt", lines("{word}|NN|{tag}", "@").replace("\n", " ").replace("@", "\n")),
        ("a.txt", lines("{word}/{tag}", "@").replace("\n", " ").replace("@", "\n")),
        ("a.csv", "word,tag\n" + lines("{word},{tag}", ",\n")),
        ("a.csv", "word,tag\n" + lines("{word},{tag}", "")),
        ("a.txt", "word,tag\n" + lines("{word},{tag}")),
        ("a.iob", lines("{word}|{tag}")),
        ("a.csv", "nr,Wort,Etikett\n" + lines("{n},{word},{tag}", "")),
        ("a.tsv", "sentence_id\tword\ttag\n" + lines("{s}\t{word}\t{tag}", "")),
        ("a.tsv", "Sentence #\tWord\tPOS\tTag\n" + lines("{first}\t{word}\tNN\t{tag}", "")),
        ("a.tsv", lines("{s}\t{word}\t{tag}", "")),
        ("a.jsonl", lines('{{"doc": 1, "sent": {s}, "token": "{word}", "label": "{tag}"}}', "")),
    ],
    ids=lambda value: value[:25],
)
def test_layouts(tmp_path, name, content):
    path = write(tmp_path, name, content)
    assert read(path)[0].name == "tagging"
    assert marked(path) == FOUND
    rows, (column,) = cells(path, Tagging(("tokens",), ("tags",), ("O", "B-PER", "I-PER")))
    assert rows[0][column] == ["Ann", "Lee", "left", "."]


def test_each_document_may_number_its_sentences_anew(tmp_path):
    content = "doc,sent,word,tag\n" + "".join(lines(doc + ",{s},{word},{tag}", "") for doc in "12")
    assert marked(write(tmp_path, "a.csv", content)) == FOUND * 2


def test_parts_of_speech_a_word_to_a_row(tmp_path):
    content = "sentence_id,word,pos\n" + lines("{s},{word},{tag}", "", lambda tag: "X" if tag == "O" else "NOUN")
    assert examples(write(tmp_path, "a.csv", content))[1] == (["It", "was", "Rome", "."], ["X", "X", "NOUN", "X"])


@pytest.mark.parametrize("mark", [",", ", ", ";", "|"])
def test_tags_in_one_cell(mark):
    rows = [{"text": " ".join(w for w, _ in row), "label": mark.join(t for _, t in row)} for row in SENTENCES]
    assert (read(rows)[0].name, marked(rows)) == ("tagging", FOUND)


def test_tags_without_a_type(tmp_path):
    assert marked(write(tmp_path, "a.txt", lines("{word} {tag}", spell=lambda tag: tag[0])))[0] == ["Ann Lee/ENTITY"]


def test_types_without_a_prefix_can_stay_classes_of_words(tmp_path):
    path = write(tmp_path, "a.txt", lines("{word} {tag}", spell=lambda tag: tag.split("-")[-1]))
    with pytest.warns(UserWarning, match="no B- or I-.*`task='tagging'`"):
        assert examples(path)[0][1] == ["B-PER", "I-PER", "O", "O"]
    for options in ({"task": "tagging"}, {"known": Tagging(("tokens",), ("tags",), ("LOC", "O", "PER"))}):
        assert examples(path, **options)[0][1] == ["PER", "PER", "O", "O"]


def test_a_model_is_scored_on_the_column_that_it_learned(tmp_path):
    path = write(tmp_path, "a.conll", lines("{word} {tag} B-NP"))
    assert marked(path, label="2") == FOUND
    for labels, first in ((("O", "B-NP", "I-NP"), "B-NP"), (("O", "B-PER", "I-PER", "B-LOC"), "B-PER")):
        assert examples(path, known=Tagging(("tokens",), ("tags",), labels))[0][1][0] == first


def test_outer_and_inner_entities_need_the_column(tmp_path):
    content = "1\tAnn\tB-PER\tO\n2\tleft\tO\tO\n3\tRome\tB-LOC\tO\n4\tPark\tI-LOC\tB-LOC\n\n"
    with pytest.raises(ValueError, match="'PER', 'LOC' with `label=3`, or 'LOC' with `label=4`"):
        read(write(tmp_path, "a.tsv", content))
