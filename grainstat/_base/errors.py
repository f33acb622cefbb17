"""The package's error and warning, and how messages list things."""

import inspect
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any


class InputError(ValueError):
    """Input that cannot give a sound answer. The message names the cause and the remedy."""


class GrainstatWarning(UserWarning):
    """Something was filled, left out or undefined, and a result should be read with that known."""


def warn(message: str) -> None:
    warnings.warn(message, GrainstatWarning, stacklevel=_first_outside_frame())


def _first_outside_frame() -> int:
    """The caller of the outermost frame of ours: xarray's and dask's may lie in between."""
    package, frame, level, outermost = str(Path(__file__).parents[1]), inspect.currentframe(), 0, 0
    while frame is not None:
        level += 1
        if frame.f_code.co_filename.startswith(package):
            outermost = level
        frame = frame.f_back
    return outermost


def a_few(items: Iterable[Any], limit: int = 5) -> str:
    shown = [repr(item.item() if hasattr(item, "item") else item) for item in items]
    more = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def check_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    choices = list(choices)
    if value not in choices:
        raise InputError(f"{name}={value!r} is not known. Use one of {a_few(choices, 30)}.")


def check_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
