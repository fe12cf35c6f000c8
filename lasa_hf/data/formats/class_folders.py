"""A folder for each class, with a file for each text."""

from collections.abc import Iterator
from pathlib import Path

from ...common.input_file import InputFile
from ..table import Row, Table
from .base import Format, Request
from .documents import check_documents, files_in, is_document, other_files, whole_text


class ClassFolders(Format):
    name = "class-folders"
    names_columns = False

    def claims(self, file: InputFile, request: Request) -> bool:
        return False

    def claims_folder(self, folder: Path, request: Request) -> bool:
        """Most documents have to be inside the classes."""
        depths = [path.parent != folder for path in files_in(folder) if is_document(path)]
        return sum(depths) > len(depths) / 2

    def read_folder(self, folder: Path, request: Request) -> Table:
        def is_example(path: Path) -> bool:
            return path.parent != folder and is_document(path)

        def rows() -> Iterator[Row]:
            for path in filter(is_example, files_in(folder)):
                text, name = whole_text(InputFile(path, request.options.encoding)), path.relative_to(folder)
                yield Row(name.as_posix(), {"file": name.as_posix(), "text": text, "label": name.parts[0]})

        cautions = check_documents(filter(is_example, files_in(folder)), request)
        others = (path for path in files_in(folder) if not is_example(path))
        cautions += other_files(folder, others, "of another kind, or in no class's folder")
        return Table(str(folder), "a folder for each class", ["file", "text", "label"], rows, cautions)
