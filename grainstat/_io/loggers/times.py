"""An export's times. Days and clock times repeat, so each distinct one is parsed once."""

import re
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._base.errors import InputError, Option
from ..._base.types import TimeZone
from ..tables import DATE_ORDERS

MINUTE = 60_000_000  # times are microseconds
DAY = 1440 * MINUTE
_NO_DAY = -(10**6)
_GAP = "[-/., 年月년월]+"
_PART = r"\d{1,4}|[^-/., \d]{3,10}"
_DATE = re.compile(rf"({_PART}){_GAP}({_PART}){_GAP}(\d{{1,4}})[.日일]?,?")
_SPLIT = rf"^(?P<day>(?:{_PART}){_GAP}(?:{_PART}){_GAP}\d{{1,4}}[.日일]?)?[T, ]*(?P<clock>.*)$"
_AM, _PM = r"a\.? ?m\.?|vorm\.|dop\.|上午|午前|오전", r"p\.? ?m\.?|nachm\.|odp\.|下午|午後|오후"
_CLOCK = re.compile(
    rf"(?P<before>{_AM}|{_PM})?\s*(?P<h>\d\d?)[:.h时時](?P<m>[0-5]\d)"
    rf"(?:[:.分](?P<s>[0-5]\d(?:[.,]\d+)?)秒?)?\s*(?P<after>{_AM}|{_PM})?"
    r"\s*(?P<zone>Z|UTC|GMT|(?:UTC|GMT)? ?[+-]\d\d?:?(?:\d\d)?)?",
    re.I,
)
_MONTHS = (
    "jan|jän|ene|gen",
    "feb|f[eé]v",
    "m[aä]r|mrz|mrt",
    "a[pvb]r",
    "ma[yijg]|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|ao[uû]|ago",
    "se[pt]",
    "o[ckut]t",
    "nov",
    "d[eéi][czs]",
)
# Only abbreviations with one meaning: CST, IST, PST, AST and BST have several.
_HOURS_EAST = {
    0: "UTC GMT WET",
    1: "CET MEZ WEST",
    2: "CEST MESZ EET SAST",
    3: "EEST EAT",
    8: "AWST",
    9: "JST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
    -3: "ADT",
    -4: "EDT",
    -5: "EST CDT",
    -6: "MDT",
    -7: "MST PDT",
    -8: "AKDT",
    -9: "AKST",
    -10: "HST",
}


def starts_with_date(text: str) -> bool:
    found = _DATE.match(text)
    return found is not None and max(_day_in_each_order(found[0])) > _NO_DAY


def is_clock(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text)) and not re.fullmatch(r"\d+\.\d+", text)


def stated_offset(text: str) -> int | None:
    """Minutes east of UTC in 'GMT+02:00', 'GMT -0400' or '(CEST)'. A pair of zones is no offset."""
    offsets = re.findall(r"(?:^|GMT|UTC|\() ?([+-])(\d\d?):?(\d\d)?(?!\d)", text)
    if len(set(offsets)) == 1 and not re.search(r"/ *[+-]", text):
        sign, hours, minutes = offsets[0]
        return int(f"{sign}1") * (60 * int(hours) + int(minutes or 0))
    zones = set(re.findall(r"\b[A-Z]{2,3}[TCZ]\b", text))
    if offsets or len(zones) != 1:
        return None
    return next((60 * h for h, names in _HOURS_EAST.items() if zones <= set(names.split())), None)


@lru_cache(2**15)
def _day_in_each_order(text: str) -> tuple[int, ...]:
    parts = _DATE.fullmatch(text.strip())
    return tuple(_day(parts.groups(), order) if parts else _NO_DAY for order in DATE_ORDERS)


def _day(parts: tuple[str, ...], order: str) -> int:
    day, month, year = (parts[order.index(letter)] for letter in "dmy")
    named = (n for n, names in enumerate(_MONTHS, 1) if re.match(names, month, re.I))
    if len(year) not in (2, 4) or len(day) > 2:
        return _NO_DAY
    try:
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        found = date(century + int(year), next(named, 0) or int(month), int(day))
    except ValueError:
        return _NO_DAY
    return (found - date(1970, 1, 1)).days


@lru_cache(2**15)
def _clock(text: str) -> tuple[int, bool] | None:
    """The time since midnight, and whether it had its own offset and is now UTC."""
    if not text.strip():  # some programs write midnight as the date alone
        return 0, False
    if not (found := _CLOCK.fullmatch(text.strip())):
        return None
    hour, half = int(found["h"]), found["before"] or found["after"]
    if hour > (12 if half else 24):
        return None
    if half:
        hour = hour % 12 + 12 * bool(re.fullmatch(_PM, half, re.I))
    minutes = 60 * hour + int(found["m"]) - (stated_offset(found["zone"] or "") or 0)
    seconds = float((found["s"] or "0").replace(",", "."))
    return minutes * MINUTE + round(seconds * 1e6), bool(found["zone"])


def _coded(text: pa.Array) -> tuple[np.ndarray, list[str]]:
    coded = text.dictionary_encode()
    return coded.indices.to_numpy(), coded.dictionary.to_pylist()


def _days_and_clocks(columns: list[pa.Array]) -> tuple[pa.Array, pa.Array]:
    if len(columns) == 2:
        return columns[0], columns[1]
    (text,) = columns
    if first := _DATE.match(text[0].as_py()):
        # Most exports pad their dates, so the cut is at one place. The ends of the cut tell.
        cut, raw = len(first[0].encode()), text.cast(pa.binary())
        if _fixed(text, cut):
            days, clocks = pc.binary_slice(raw, 0, cut), pc.binary_slice(raw, cut + 1, 99)
            return days.view(pa.string()), clocks.view(pa.string())
        if " " not in first[0]:
            halves = pc.split_pattern(text, " ", max_splits=1)
            if len(halves.flatten()) == 2 * len(text) and text[0].as_py()[first.end()] == " ":
                return pc.list_element(halves, 0), pc.list_element(halves, 1)
    parts = pc.extract_regex(text, _SPLIT)
    return parts.field("day"), parts.field("clock")


def _fixed(text: pa.Array, cut: int) -> bool:
    """Whether each cell ends at `cut`, or has there the one space or T that follows a date."""
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    at, letters = bounds[:-1] + cut, np.frombuffer(data, np.uint8)
    if (at > bounds[1:]).any():
        return False
    found = letters.take(at[at < bounds[1:]])
    spaced = " " in text[0].as_py()[: cut - 1]  # then a space at the cut proves nothing
    return not spaced and bool(((found == ord(" ")) | (found == ord("T"))).all())


def read_times(columns: list[pa.Array], order: str | None, where: str) -> tuple[np.ndarray, bool]:
    """The times as written, and whether each had its own offset, so that they are UTC."""
    (day_codes, days), (clock_codes, clocks) = map(_coded, _days_and_clocks(columns))

    def fault(row: int) -> InputError:
        written = " ".join(column[row].as_py() for column in columns)
        return InputError(f"{where}: {written!r} is no real date and time. Correct that row.")

    parsed = list(map(_clock, clocks))
    if None in parsed:
        raise fault(int((clock_codes == parsed.index(None)).argmax()))
    since_midnight, aware = np.array(parsed, np.int64).T
    if aware.any() != aware.all():
        raise InputError(f"{where}: only some times have an offset from UTC. Export it again.")
    readings = np.array(list(map(_day_in_each_order, days))).T
    real = readings > _NO_DAY
    if not real.all(axis=1).any():
        raise fault(int((day_codes == real[real.sum(axis=1).argmax()].argmin()).argmax()))
    possible = {
        o: d * DAY for o, d, ok in zip(DATE_ORDERS, readings, real, strict=True) if ok.all()
    }
    times = since_midnight.take(clock_codes)
    left = _by_step(possible, day_codes, times)
    if len({possible[o].tobytes() for o in left}) > 1 and order not in left:
        choices = (f"{o!r} ({pd.Timestamp(possible[o][0], unit='us'):%d %B %Y})" for o in left)
        raise InputError(
            f"{where}: {days[0]!r} is ambiguous, and the file's rows do not settle it. Set ",
            Option("date_order"),
            f" to {' or '.join(choices)}.",
        )
    times += possible[order if order in left else left[0]].take(day_codes)
    return times, bool(aware.all())


def _by_step(possible: dict[str, np.ndarray], codes: np.ndarray, clocks: np.ndarray) -> list[str]:
    """The orders in which the most rows follow the day before at the logger's usual step."""
    if len(possible) == 1:
        return list(possible)
    steps, new_day = np.diff(clocks), codes[1:] != codes[:-1]
    within = np.abs(steps[~new_day & (steps != 0)])
    if not len(within) and new_day.sum() < 12:  # twelve days in a row could be twelve months
        return list(possible)
    limit, at = 1.5 * (np.median(within) if len(within) else DAY), np.flatnonzero(new_day)
    smooth = {
        order: (np.abs(days[codes[at + 1]] - days[codes[at]] + steps[at]) <= limit).sum()
        for order, days in possible.items()
    }
    return [order for order in possible if smooth[order] == max(smooth.values())]


def to_utc(wall: np.ndarray, zone: TimeZone, where: str) -> np.ndarray:
    """Refuses a record that runs on evenly where the zone's clocks change."""
    index = pd.DatetimeIndex(wall.view("M8[us]"))
    early, late = (
        index.tz_localize(zone, np.full(len(wall), summer), "NaT") for summer in (True, False)
    )
    times, unsure = early.asi8.copy(), np.flatnonzero(early.asi8 != late.asi8)
    sound = not early.hasnans
    if sound and len(unsure) and len(wall) > 1:
        step = np.median(np.diff(wall))
        for row in unsure[unsure > 0]:
            if late.asi8[row] - times[row - 1] <= step:
                times[row] = late.asi8[row]
        after = unsure[unsure < len(wall) - 1]
        jumps = times[after + 1] - times[after]
        sound = not ((jumps > step) & (wall[after + 1] - wall[after] == step)).any()
    if not sound:
        raise InputError(
            f"{where}: the logger's clock did not change for summer time as {zone} does. Give the "
            "fixed offset that it was set to, such as ",
            Option("tz", "+01:00"),
            ".",
        )
    return times
