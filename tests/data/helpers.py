from lasa_hf.data.columns import find_texts
from lasa_hf.data.examples import read_examples
from lasa_hf.data.options import ReadOptions
from lasa_hf.data.rows import BOOKKEEPING
from lasa_hf.data.sources import Source


def write(folder, name, content, encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def content(rows):
    """The texts, label and group of each row."""
    return rows.remove_columns(list(BOOKKEEPING)).to_list()


def read(data, known=None, **options):
    """The schema, and the examples as tuples, in the file's order."""
    reading = ReadOptions(**options)
    schema, examples = read_examples(Source(data, reading).open("", known, needs_labels=True), reading, known)
    return schema, [tuple(row.values()) for row in content(examples)]


def examples(data, **options):
    return read(data, **options)[1]


def labelled(labels, column="label"):
    return [{"text": f"text number {number}", column: label} for number, label in enumerate(labels)]


def marked(data, **options):
    """Each row's entities as "surface/label"."""
    rows = examples(data, **{"task": "entities"} | options)
    return [[f"{text[each['start'] : each['end']]}/{each['label']}" for each in found] for text, found in rows]


def cells(data, known=None, split=None, **options):
    """The rows that there are to predict on, and the columns of their texts."""
    reading = ReadOptions(**options)
    source = Source(data, reading)
    table = source.open(source.choose(split, None), known, needs_labels=False)
    return [row.cells for row in table.rows()], find_texts(table, reading, known)
