"""The known formats, and which of them a file is in."""

import csv
import re
from collections.abc import Callable
from pathlib import Path

from ..._base.errors import InputError
from ..._base.types import PathOrURL
from ..arrays import is_array_file
from . import hobo, toa5, tomst
from .files import File, files_of
from .layout import Layout

# Each gets a file's name and first lines, and answers None if the file is not its own.
FORMATS: dict[str, Callable[[str, list[str]], Layout | None]] = {
    "TOMST": tomst.layout,
    "TOA5": toa5.layout,
    "HOBO": hobo.layout,
}


def recognise(name: str, lines: list[str]) -> Layout | None:
    try:
        return (
            next(filter(None, (f(name, lines) for f in FORMATS.values())), None) if lines else None
        )
    except csv.Error:  # not text
        return None


def is_logger_export(source: PathOrURL) -> bool:
    """Whether a file, folder or glob holds raw exports, and not plain tables of readings."""
    if is_array_file(source):
        return False
    files, folder = files_of(source), Path(source)
    if folder.is_dir():
        top = [file for file in files if file.path.parent == folder]
        if any(map(_is_export, top)):
            return True
        # Clean tables may have the raw files that they came from in a subfolder.
        if any(map(_holds_readings, top)):
            return False
        files = [file for file in files if file.path.parent != folder]
    return any(map(_is_export, files))


def _head(file: File) -> list[str]:
    try:
        return file.head(None)
    except InputError:
        return []


def _is_export(file: File) -> bool:
    layout = recognise(file.name, _head(file))
    return layout is not None and layout.certain


def _holds_readings(file: File) -> bool:
    if file.path.suffix.lower() in (".parquet", ".pq"):
        return True
    lines = _head(file)
    dated = sum(bool(re.search(r"\d[-/. ]+\w+[-/. ]+\d|\d{8}", line)) for line in lines)
    return 2 * dated >= len(lines) > 1 and not re.search(r"serial|start|lat", lines[0], re.I)
