"""The files of a source, and their text."""

import codecs
import csv
import glob
import io
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..._base.errors import InputError
from ..._base.labels import as_text
from ..._base.types import PathOrURL
from ..tables import SPREADSHEETS

HEAD_BYTES = 2**15
_HEAD_LINES = 40


@dataclass(frozen=True)
class File:
    path: Path
    member: str = ""  # of a zip archive

    def __str__(self) -> str:
        return str(self.path / self.member)

    @property
    def name(self) -> str:
        return (self.path / self.member).name

    @property
    def stem(self) -> str:
        return Path(re.sub(r"\.(?:gz|bz2|xz)$", "", self.name, flags=re.I)).stem

    def text(self, encoding: str | None, size: int = -1) -> bytes:
        """As UTF-8, whatever it was saved in."""
        try:
            data = self._bytes(size)
        except Exception as fault:  # each kind of compression has its own
            raise InputError(f"{self} cannot be read: {fault}. Copy it again.") from fault
        if data.isascii() and not encoding:
            return data
        from bs4 import UnicodeDammit

        if len(data) == size and b"\0" not in data:  # do not end within a character
            data = data.rpartition(b"\n")[0] or data
        encodings = [codecs.lookup(encoding).name] if encoding else ["utf-8", "cp1252"]
        return (UnicodeDammit(data, user_encodings=encodings).unicode_markup or "").encode()

    def _bytes(self, size: int) -> bytes:
        import fsspec

        if Path(self.name).suffix.lower() in SPREADSHEETS:
            return self._first_sheet()
        if self.member:
            with zipfile.ZipFile(self.path) as archive, archive.open(self.member) as member:
                return member.read(size)
        compression = fsspec.utils.infer_compression(self.name)
        with fsspec.filesystem("file").open(str(self.path), compression=compression) as file:
            return file.read(size)

    def _first_sheet(self) -> bytes:
        from python_calamine import CalamineWorkbook

        path = zipfile.Path(self.path, self.member) if self.member else self.path
        book, text = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())), io.StringIO()
        csv.writer(text).writerows(map(as_text, r) for r in book.get_sheet_by_index(0).to_python())
        return text.getvalue().encode()


def first_lines(text: bytes) -> list[str]:
    head = text[:HEAD_BYTES].lstrip(b"\r\n").splitlines()[:_HEAD_LINES]
    return [line.decode(errors="replace") for line in head]


def files_of(source: PathOrURL) -> list[File]:
    """With those in subfolders and zip archives, but not the hidden ones that systems leave."""
    named = Path(source)
    matches = [named] if named.exists() else map(Path, glob.glob(str(source), recursive=True))
    paths = set()
    for match in matches:
        if match.is_dir():
            paths |= {p for p in match.rglob("*") if not _hidden(p.relative_to(match).parts)}
        elif match == named or not _hidden((match.name,)):
            paths.add(match)
    return [file for path in sorted(paths) if path.is_file() for file in _members(path)]


def _hidden(parts: tuple[str, ...]) -> bool:
    system = ("__MACOSX", "Thumbs.db", "desktop.ini")
    return any(part.startswith((".", "~$")) or part in system for part in parts)


def _members(path: Path) -> list[File]:
    if path.suffix.lower() != ".zip" or not zipfile.is_zipfile(path):
        return [File(path)]
    with zipfile.ZipFile(path) as archive:
        names = sorted(item.filename for item in archive.infolist() if not item.is_dir())
    return [File(path, name) for name in names if not _hidden(PurePosixPath(name).parts)]
