"""Running text as rows."""

import textwrap

import pytest

from tests.data.helpers import cells, read, write

pytestmark = pytest.mark.filterwarnings("error")

NOTE = "\r\n  She had acute renal\r\nfailure in May.\r\n \r\n\r\nIt passed. 😀\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_offsets_count_in_the_users_own_text(tmp_path, encoding):
    path = write(tmp_path, "note.txt", NOTE, encoding)
    assert cells(path, input_format="document") == ([{"file": "note.txt", "text": NOTE}], ("text",))
    rows, _ = cells(path, input_format="paragraphs")
    assert [row["text"] for row in rows] == ["She had acute renal\r\nfailure in May.", "It passed. 😀"]
    assert all(NOTE[row["offset"] :].startswith(row["text"]) for row in rows)


def test_a_folder_of_documents(tmp_path):
    for name in ("b.txt", "a.txt", "test results.txt", "more/c.md", ".hidden.txt", "README.md"):
        write(tmp_path, name, NOTE)
    files = ["a.txt", "b.txt", "test results.txt", "more/c.md"]
    assert cells(tmp_path)[0] == [{"file": name, "text": NOTE} for name in files]
    assert len(cells(tmp_path, input_format="paragraphs")[0]) == 8
    assert len(cells(tmp_path, split="a", input_format="text")[0]) == 3
    write(tmp_path, "scan.pdf", b"%PDF\0")
    with pytest.warns(UserWarning, match="left out 1 file of another kind: scan.pdf"):
        cells(tmp_path)
    with pytest.raises(ValueError, match="documents, without labels"):
        read(tmp_path, input_format="document")


def test_wrapped_lines_are_noticed(tmp_path):
    prose = "The patient was admitted with acute renal failure, and she was given fluids for three days. " * 6
    for content in (textwrap.fill(prose, 72), NOTE):
        with pytest.raises(ValueError, match=r"run over line ends.*`input_format='paragraphs'`"):
            cells(write(tmp_path, "a.txt", content))
    queries = "I lost my card\nwhere is my parcel\nhow do i pay now\nwhen do you open\nis it late?\n"
    for content in (queries, "my card is lost\nwhere is my parcel\nhow do i pay\n", prose.replace(". ", ".\n")):
        assert len(cells(write(tmp_path, "a.txt", content))[0]) == content.count("\n")
