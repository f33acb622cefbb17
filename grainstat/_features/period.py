"""The dates that bound an analysis, read on the record's own clock."""

import re

import numpy as np
import pandas as pd

from .._base.errors import InputError, Option
from .._base.types import Date
from .calendar import Clock

# Far beyond any date, and still safe to subtract.
EVER, NEVER = -(2**61), 2**61
_ISO = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?)(?:[T ](\d\d?(?::\d\d.*)?))?)?)?")


def tick_of(date: Date, clock: Clock, name: str) -> int:
    """A date without a zone is read on `clock`. Text must be ISO 8601, as 01/02 is ambiguous."""
    parts = _ISO.fullmatch(str(date).strip())
    try:
        if parts is None:
            raise ValueError(date)
        year, month, day = (int(part or 1) for part in parts.groups()[:3])
        hour = pd.Timestamp(f"1970-01-01 {parts[4] or '00:00'}").as_unit("us")
        midnight = clock.date(year, month, day)
        wall = int(clock.ticks([midnight])[0])
        if clock.dates(np.array([wall]))[0].month != month:
            raise ValueError(date)
    except ValueError:
        raise InputError(
            Option(name, date),
            " is not a date of the readings' calendar. Write it like '2021-06-01'.",
        ) from None
    wall += int(hour.to_datetime64().view(np.int64))
    if hour.tz is None:
        return int(clock.instants(np.array([wall]))[0])
    if clock.zone is None:
        raise InputError(
            Option(name, str(date)), " has a time zone and the readings have none. Leave it off."
        )
    return wall


def limits(start: Date | None, end: Date | None, clock: Clock) -> tuple[int, int]:
    low = EVER if start is None else tick_of(start, clock, "start")
    high = NEVER if end is None else tick_of(end, clock, "end")
    if low >= high:
        raise InputError(
            Option("start", str(start)),
            " must come before ",
            Option("end", str(end)),
            ", which is excluded.",
        )
    return low, high


def iso(tick: float, clock: Clock) -> str:
    """On the wall clock."""
    return str(clock.dates(clock.to_wall(np.array([tick], np.int64)))[0].isoformat())


def span_text(first: float, last: float, clock: Clock) -> str:
    return f"{iso(first, clock)[:10]} to {iso(last, clock)[:10]}"
