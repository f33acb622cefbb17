"""Whether two spellings name one unit of measure."""

import re

_SPELLINGS = {
    "celsius": "c celsius centigrade ℃",
    "kelvin": "k kelvin kelvins",
    "fahrenheit": "f fahrenheit ℉",
    "mm": "mm millimeter millimeters millimetre millimetres kg/m2 l/m2",
    "m": "m meter meters metre metres",
    "%": "% percent percentage pct",
    "hpa": "hpa mbar millibar millibars",
}
_NAMES = {spelling: name for name, listed in _SPELLINGS.items() for spelling in listed.split()}


def _plain(measure: str) -> tuple[str, str]:
    """The amount, and the "day" or "month" that it is counted over, if any."""
    text = re.sub(r"\*\*|\^", "", measure.lower().replace("²", "2").replace(" per ", "/"))
    text = re.sub(r"[ .]([a-z]+)-(\d)", lambda m: f"/{m[1]}{m[2].strip('1')}", text)
    text = re.sub(r"degrees?|deg|[°º_ ]", "", text)
    amount, _, per = text.rpartition("/")
    over = {"d": "day", "day": "day", "mon": "month", "month": "month"}.get(per, "")
    amount = amount if over else text
    return _NAMES.get(amount, amount), over


def same_measure(one: str, other: str, steps: tuple[str, str], summed: bool) -> bool:
    """`steps` are "day", "month" or "": a monthly value in mm/month is one in mm."""
    (amount, over), (other_amount, other_over) = _plain(one), _plain(other)
    if amount != other_amount:
        return False
    are_amounts = over in ("", steps[0]) and other_over in ("", steps[1])
    if summed:
        return are_amounts or (over == other_over and steps[0] == steps[1])
    return over == other_over or (are_amounts and steps[0] == steps[1])
