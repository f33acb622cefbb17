"""Raw exports of data loggers."""

from .formats import is_logger_export
from .read import read_loggers

__all__ = ["is_logger_export", "read_loggers"]
