from lasa_hf.data.examples import read_examples
from lasa_hf.data.sources import Source
from lasa_hf.tables.options import ReadOptions


def write(folder, name, content, encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def read(data, known=None, **options):
    """The schema, and the examples as tuples, in the file's order."""
    reading = ReadOptions(**options)
    schema, examples = read_examples(Source(data, reading).open("", known, needs_labels=True), reading, known)
    return schema, [tuple(row.values()) for row in examples]


def examples(data, **options):
    return read(data, **options)[1]


def labelled(labels, column="label"):
    return [{"text": f"text number {number}", column: label} for number, label in enumerate(labels)]
