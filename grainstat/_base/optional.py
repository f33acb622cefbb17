"""Packages that only some features need."""

from importlib import import_module
from types import ModuleType

from .errors import InputError


def import_optional(module: str, purpose: str, package: str | None = None) -> ModuleType:
    """`package` is the name to install it by, where that is not the module's."""
    try:
        return import_module(module)
    except ModuleNotFoundError as fault:
        package = package or module.partition(".")[0]
        raise InputError(
            f"{purpose} needs {package}. Install it with: pip install {package}"
        ) from fault
