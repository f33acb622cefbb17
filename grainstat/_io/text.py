"""Bytes as text, and text as labels."""

import codecs
import unicodedata
from collections.abc import Iterable

import numpy as np

from .._base.errors import InputError, Option
from .._base.labels import as_text

_WINDOWS = "grainstat-windows"
_INVISIBLE = dict.fromkeys(map(ord, "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\0"))


def _as_windows_saves(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8: a UTF-16 byte-order mark, or a sign of Windows-1252."""
    assert isinstance(error, UnicodeDecodeError)
    data = error.object
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16"), len(data)
    return data[error.start : error.end].decode("cp1252"), error.end


codecs.register_error(_WINDOWS, _as_windows_saves)


def decode(data: bytes, encoding: str | None, path: object, padded: bool = False) -> str:
    """No byte is ever replaced or dropped, and a named encoding is the only one tried.

    A `padded` file may end in zeros, as one from a logger's card does.
    """
    try:
        text = data.decode(encoding or "utf-8", "strict" if encoding else _WINDOWS)
    except LookupError:
        raise InputError(
            Option("encoding", encoding), " is not known. Name one like 'utf-8' or 'cp1250'."
        ) from None
    except UnicodeError as fault:
        raise _not_text(path, encoding) from fault
    # Wide characters read as narrow ones, or UTF-8's mark read as letters.
    written = text.rstrip("\0") if padded else text
    if "\0" in written or (data.startswith(codecs.BOM_UTF8) and _is_narrow(encoding)):
        raise _not_text(path, encoding)
    return text.removeprefix("\ufeff")


def _is_narrow(encoding: str | None) -> bool:
    return not codecs.lookup(encoding or "utf-8").name.startswith("utf")


def _not_text(path: object, encoding: str | None) -> InputError:
    return InputError(
        f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as UTF-8, "
        "or name its encoding, such as ",
        Option("encoding", "cp1250" if encoding != "cp1250" else "utf-8"),
        ".",
    )


def tidy_label(label: object) -> str:
    """Any run of white space is one space, and an accent has one spelling."""
    text = (
        decode(label.split(b"\0")[0], None, repr(label))
        if isinstance(label, bytes)
        else as_text(label)
    )
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def tidy_labels(labels: Iterable[object]) -> np.ndarray:
    return np.array([tidy_label(label) for label in labels], object)
