"""Campbell Scientific's TOA5, as the LoggerNet manual describes it.

Four lines come first: the file (format, station, model, serial number, system, program, signature,
table), the fields' names, their units and their processing. No offset from UTC is stated.
"""

from .layout import CELSIUS, FAHRENHEIT, NUMBER, SEPARATORS, Layout, Sensor, cells, standard_measure

_CODES = (-6999, -7999, -9999, -99999)
_OVER_RANGE = (6999, 7999)  # other sensors than thermometers can really read these
_NO_NUMBER = ("", "NAN", "INF", "+INF", "-INF")


def layout(name: str, lines: list[str]) -> Layout | None:
    separator = next((s for s in SEPARATORS if cells(lines[0], s)[:1] == ["TOA5"]), None)
    if separator is None:
        return None
    rows = [cells(line, separator) for line in lines]
    if len(rows) < 4 or len(rows[0]) < 4 or len(rows[2]) < len(rows[1]):
        return Layout(
            separator, 4, 0, (), (), None, fault="its header is cut short. Export it again"
        )
    about, names, measures = rows[:3]
    times, sensors, texts = [], [], []
    for at, (field, written) in enumerate(zip(names, measures, strict=False)):
        sample = [
            row[at] for row in rows[4:] if at < len(row) and row[at].upper() not in _NO_NUMBER
        ]
        if field.upper() in ("TIMESTAMP", "TMSTAMP"):
            times.append(at)
        elif field.upper() in ("RECORD", "RECNBR", ""):
            continue
        elif written == "TS" or (sample and not any(map(NUMBER.fullmatch, sample))):
            texts.append(field)
        else:
            measure = standard_measure(written)
            codes = _CODES + (_OVER_RANGE if measure in (CELSIUS, FAHRENHEIT) else ())
            sensors.append(Sensor(at, field, measure, codes))
    return Layout(
        separator,
        4,
        len(names),
        tuple(times[:1]),
        tuple(sensors),
        serial=about[3] if about[3].strip("0") else about[1] or None,
        left_out=tuple(texts),
        fault="" if times else "it has no TIMESTAMP field. Export it again with time stamps",
    )
