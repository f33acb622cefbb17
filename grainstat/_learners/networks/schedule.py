"""How a network is trained."""

from dataclasses import dataclass
from numbers import Real

from ..._base.errors import InputError, check_count


@dataclass(frozen=True)
class Schedule:
    dropout: float
    weight_decay: float
    learning_rate: float
    batch_size: int
    epochs: int
    patience: int


def checked_schedule(
    dropout: float,
    weight_decay: float,
    learning_rate: float,
    batch_size: int,
    epochs: int,
    patience: int,
) -> Schedule:
    counts = {"batch_size": batch_size, "epochs": epochs, "patience": patience}
    for name, count in counts.items():
        check_count(name, count, 1)
    if not (isinstance(learning_rate, Real) and 0 < float(learning_rate) < 1):
        raise InputError(f"learning_rate must lie between 0 and 1, not {learning_rate!r}.")
    limits = ("dropout", dropout, 1), ("weight_decay", weight_decay, 1 / learning_rate)
    for name, value, limit in limits:
        if not (isinstance(value, Real) and 0 <= float(value) < limit):
            raise InputError(f"{name} must be at least 0 and under {limit:g}, not {value!r}.")
    rates = float(dropout), float(weight_decay), float(learning_rate)
    return Schedule(*rates, int(batch_size), int(epochs), int(patience))
