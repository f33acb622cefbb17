"""Onset's HOBO, from HOBOware, HOBOmobile and HOBOconnect, in any of their languages."""

import re
from collections import Counter

from .layout import CELSIUS, FAHRENHEIT, NUMBER, SEPARATORS, Layout, Sensor, cells, standard_measure
from .times import is_clock, starts_with_date, stated_offset

_CODES = (-888.88, -888.9, -888.8, -888, -889)
_TIME = re.compile(r"dat[aeu]|fecha|time|zeit|GMT|UTC|日|날짜|дата", re.I)
_MARK = re.compile(
    r"LGR S/N|\bc:\d|\bCh: ?\d|Plot Title|Coupler|Host Connect|End of File|Button (?:Down|Up)"
    r"|^(?:#|Anz\.|N\.?[°º])\n.*(?:GMT|Date-Time \()|^Date Time, GMT.*\n.*\(\*[CF]\)",
    re.I | re.M,
)
_NOTES = re.compile(r"\(?\b(?:LGR|SEN) S/N.*|\(?\bLBL:.*|\bc:\d.*|#\d+.*|^Ch: ?\d+ *-")
_NAMES = {
    "dew_point": r"dew|tau ?p|ros[ée]e|roc[ií]o|orvalho|rugiada|ptrosée|露点",
    "temperature": r"temp|温度|溫度|온도",
    "humidity": r"^(?:rh|hr|rf|ur)\b|humid|humed|umid|feuchte$|湿度|濕度",
    "light": r"intensi|light|licht|lumi|luz",
    "battery": r"bat",
    "rain": r"rain|regen|pluie|lluvia|chuva",
}
_BY_MEASURE = {CELSIUS: "temperature", FAHRENHEIT: "temperature", "lux": "light"}


def layout(name: str, lines: list[str]) -> Layout | None:
    for at, line in enumerate(lines[:10]):
        for separator in SEPARATORS:
            header = cells(line, separator)
            time = next((i for i, cell in enumerate(header[:2]) if _TIME.search(cell)), None)
            if time is None or len(header) < time + 2 or (time and len(header[0]) > 6):
                continue
            rows = [row for below in lines[at + 1 :] if any(row := cells(below, separator))]
            if rows and not (len(rows[0]) > time + 1 and starts_with_date(rows[0][time])):
                continue
            if found := _described(name, lines[:at], header, rows, time, separator):
                return found
    return None


def _described(
    name: str, titles: list[str], header: list[str], rows: list[list[str]], time: int, sep: str
) -> Layout | None:
    certain = bool(_MARK.search("\n".join([*titles, *header])))
    times = (time, time + 1) if rows and is_clock(rows[0][time + 1]) else (time,)
    sensors, texts, seen = [], [], Counter[str]()
    for at in range(times[-1] + 1, len(header)):
        label, measure = _label_and_measure(header[at])
        sample = [row[at] for row in rows if at < len(row) and row[at]]
        if not any(map(NUMBER.fullmatch, sample)) and (sample or not measure):
            texts += [label] if rows and len(sample) == len(rows) > 2 else []  # else events
        elif label:
            seen[sensor := _name(label, measure)] += 1
            numbered = sensor if seen[sensor] == 1 else f"{sensor}_{seen[sensor]}"
            sensors.append(Sensor(at, numbered, measure, _CODES))
    bare = [header[s.column] for s in sensors if s.name.startswith("temperature") and not s.measure]
    named_units = "unit" in map(str.lower, header) or (time and rows and not rows[0][0].isdigit())
    if named_units or not (certain or (sensors and all(s.measure for s in sensors) and not texts)):
        return None
    serials = sorted(set(re.findall(r"LGR S/N: *(\d+)", " ".join(header))))
    fault = ""
    if len(serials) > 1:
        fault = f"it joins the loggers {', '.join(serials)}. Export each to its own file"
    elif bare:
        fault = f"{bare[0]!r} may be in °C or °F. Export it again with units in the header"
    elif sep == "," and _split_at_decimals(sensors, rows):
        fault = "commas mark both its fields and its decimals. Export it again with semicolons"
    return Layout(
        sep,
        len(titles) + 1,
        len(header),
        times,
        tuple(sensors),
        serials[0] if serials else _serial(name, "\n".join(titles)),
        stated_offset(" ".join(header[at] for at in times)),
        has_events=True,
        left_out=tuple(texts),
        certain=certain,
        fault=fault,
    )


def _split_at_decimals(sensors: list[Sensor], rows: list[list[str]]) -> bool:
    """Then all numbers look whole, and some land in the columns of events."""
    measures = {sensor.measure for sensor in sensors}
    whole = not any(re.fullmatch(r"-?\d+[.,]\d+", cell) for row in rows for cell in row)
    return whole and "" in measures and bool(measures & {CELSIUS, FAHRENHEIT})


def _label_and_measure(heading: str) -> tuple[str, str]:
    """From 'Temp, °C (LGR S/N: 1)', 'Temp (°C) c:1', 'Temp, (*C)' or 'Ch: 1 - Temp (°C )'."""
    text = _NOTES.sub("", heading).strip(" ,")
    parts = re.fullmatch(r"(.*?)[, ]*\(([^()]*)\)", text) or re.fullmatch(r"(.*?), *(.*)", text)
    label, measure = (parts[1], parts[2]) if parts else (text, "")
    return label.strip(), "lux" if measure.strip().lower() == "lux" else standard_measure(measure)


def _name(label: str, measure: str) -> str:
    known = next((name for name, words in _NAMES.items() if re.search(words, label, re.I)), None)
    if not (known := known or _BY_MEASURE.get(measure)):
        return re.sub(r"\W+", "_", label.lower()).strip("_")
    statistic = re.search(r"\b(max|min|avg|std)", label.lower())
    return f"{known}_{statistic[1]}" if statistic else known


def _serial(name: str, titles: str) -> str | None:
    stated = re.search(r"Serial Number: *(\d+)", titles, re.I)
    if stated:
        return stated[1]
    # Eight digits further on in a name are often the day of the download.
    number = r"(?:^|(?<!\d)(?!20[0-3]\d[01]\d[0-3]\d))(\d{7,8})(?!\d)"
    found = re.search(r": *(\d{6,8})\W*$", titles, re.M) or re.search(number, name)
    return found[1] if found else None
