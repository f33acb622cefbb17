"""The parts of a table of features whose importance is measured."""

from typing import NamedTuple

import numpy as np

from .._base.errors import InputError, Option, check_choice, check_count
from .table import Features

KINDS = "bin", "channel", "covariate"


class Part(NamedTuple):
    label: str
    kind: str
    columns: np.ndarray
    start: str = ""  # its first bin
    last: str = ""


def parts_of(features: Features, over: str, run: int) -> list[Part]:
    """Runs of bins or channels, then each column that has no bin. No two share a column."""
    check_choice("over", over, KINDS)
    check_count("run", run, 1)
    if run > 1 and (over != "bin" or not features.bins):
        raise InputError(
            Option("run", run),
            " joins consecutive bins, so it needs binned features and ",
            Option("over", "bin"),
            ". Leave it out.",
        )
    bins = np.array([-1 if column.bin is None else column.bin for column in features.columns])
    parts = []
    if over == "bin":
        for first in range(0, len(features.bins), run):
            own = features.bins[first : first + run]
            label = own[0] if len(own) == 1 else f"{own[0]} to {own[-1]}"
            columns = np.flatnonzero(bins // run == first // run)
            parts.append(Part(label, "bin", columns, own[0], own[-1]))
    if over == "channel":
        channels = np.array([column.channel for column in features.columns])
        parts = [
            Part(name, "channel", np.flatnonzero(channels == name)) for name in features.channels
        ]
    taken = {part.label for part in parts}
    for i in np.flatnonzero(bins < 0):
        name = features.columns[i].name
        label = f"{name} (covariate)" if name in taken else name
        parts.append(Part(label, "covariate", np.array([i])))
    if not parts:
        raise InputError(
            "Every column of these features lies in a bin. Use ",
            Option("over", "bin"),
            ", or add ",
            Option("covariates"),
            ".",
        )
    return parts
