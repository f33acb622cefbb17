"""Numbers that stand for "no data", in any array.

Some cannot be readings, and are made missing. Others, such as -9999, could be, and are only named.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from .._base.errors import warn

# From here on lie 1e20, netCDF's 9.97e36, and the largest floats, which rasters use.
HUGE = 9.9e19
IMPOSSIBLE = (-9.99e8, 1e15, -1e15, -(2.0**31), 1 - 2.0**31, 2.0**31 - 1, 2.0**32 - 1)
IMPOSSIBLE += (-(2.0**63), 2.0**63, 2.0**64)  # type: ignore[assignment]
SUSPECT = (
    *(-999999.0, -99999.0, -32768.0, -32767.0, -9999.99, -9999.9, -9999.0, -8888.0, -7777.0),
    *(-6999.0, -3276.8, -999.99, -999.9, -999.0, -327.68, -200.0, -100.0, -99.99, -99.9, -99.0),
    *(999.9, 9999.0, 9999.9, 32767.0, 65535.0, 99999.0, 999999.0),
)
# No code lies between these.
PLAIN_ABOVE, PLAIN_BELOW = -99.0, 999.0


def blank_impossible(values: np.ndarray) -> tuple[np.ndarray, Counter[float]]:
    """`values` with NaN for what cannot be a reading, and how often each such value came.

    The array that is passed is never changed. Infinities are left for the caller to refuse.
    """
    large = (values >= 9e8) | (values <= -9e8)
    if not large.any():
        return values, Counter()
    found = values[large].astype(np.float64)
    # A code may have passed through single precision on its way here.
    codes = [*IMPOSSIBLE, *np.array(IMPOSSIBLE, np.float32).tolist()]
    is_code = np.isfinite(found) & ((np.abs(found) >= HUGE) | np.isin(found, codes))
    if not is_code.any():
        return values, Counter()
    large[large] = is_code
    distinct, counts = np.unique(found[is_code], return_counts=True)
    tally = Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
    return np.where(large, np.nan, values), tally


def count_suspects(values: np.ndarray) -> Counter[float]:
    """How often each code comes that could also be a reading, and each infinity."""
    with np.errstate(over="ignore"):
        outer = values[(values <= PLAIN_ABOVE) | (values >= PLAIN_BELOW)].astype(np.float32)
    found = Counter[float]()
    if outer.size:
        low, high = outer.min(), outer.max()
        for code in SUSPECT:
            if low <= np.float32(code) <= high:
                found[code] = int(np.count_nonzero(outer == np.float32(code)))
        if np.isinf([low, high]).any():
            found.update({code: int((values == code).sum()) for code in (np.inf, -np.inf)})
    return +found


def listed(found: Mapping[str, Counter[float]], at_least: bool = False) -> str:
    """Such as "'temp' holds -9999 (3 times)"."""
    some = "at least " if at_least else ""
    phrases = [
        f"{name} holds "
        + ", ".join(f"{code:g} ({some}{n:,} times)" for code, n in counts.most_common(8))
        for name, counts in list(found.items())[:5]
    ]
    return "; ".join(phrases) + (f"; and so do {len(found) - 5} more" if len(found) > 5 else "")


def blanked_message(found: Mapping[str, Counter[float]], at_least: bool = False) -> str:
    return (
        f"{listed(found, at_least)}. Such values stand for no data and cannot be real, so they "
        "are treated as missing. Declare the file's no-data value, or replace them with NaN."
    )


def without_no_data(values: np.ndarray, name: str) -> np.ndarray:
    """`values` with NaN for what cannot be a reading, and a warning if there was any."""
    values, found = blank_impossible(values)
    if found:
        warn(blanked_message({name: found}))
    return values
