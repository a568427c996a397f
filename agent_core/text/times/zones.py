"""Converts between time zones as people name them and their IANA names."""

import re
from functools import cache
from zoneinfo import available_timezones

from agent_core.text.markdown import literal
from agent_core.text.times.errors import UnreadableTime

ZONE = (
    r"(?:in )?\(?(?P<zone>(?:(?:UTC|GMT) ?[+−–-] ?|[+−]|-(?=\d\d:?\d\d))\d[\d:.]*|UTC|GMT|[a-z]+/[a-z_/+\d-]+"
    r"|(?:(?:new|los|san|sao|hong|buenos|mexico) )?[a-z_]+(?: standard| daylight| summer)? time"
    r"|[ecmp][sd]?t|[ew]e?s?t|ces?t|[bhijk]st|a[cekw][sd]?t|nz[sd]?t|sgt|hkt|msk"
    r"|(?-i:[A-Z]{2,4}T)(?= (?:on|about|to)\b))\b\)?"
)
# People write EST all year and mean New York's clock. Names with rival meanings, such as CST and IST, are left out.
_SHORT_NAMES = {
    "America/New_York": "et est edt eastern",
    "America/Chicago": "ct cdt",
    "America/Los_Angeles": "pt pst pdt pacific",
    "Europe/London": "uk",
    "Europe/Berlin": "cet cest",
    "Europe/Moscow": "msk",
    "Asia/Tokyo": "jst",
    "Asia/Seoul": "kst",
    "Asia/Singapore": "sgt",
    "Asia/Hong_Kong": "hkt",
    "Pacific/Auckland": "nz nzt nzst nzdt",
}
_OFFSET = r"(?:utc|gmt)?_?(?:\+|(?P<west>[−–-]))_?(?P<hours>\d\d?)(?:[:.]?00)?"


def find_timezone(name: str) -> str:
    """The IANA name for "europe/berlin", "New York", "London time", "NZT" or "UTC+5"."""
    wanted = name.strip().lower().removesuffix(" time").replace(" ", "_")
    if offset := re.fullmatch(_OFFSET, wanted):
        hours = int(offset["hours"]) * (1 if offset["west"] else -1)
        if -14 <= hours <= 12:
            return f"Etc/GMT{hours:+}" if hours else "UTC"
    if not (found := _timezones().get(wanted)):
        raise UnreadableTime(
            f"I do not know the time zone {literal(name[:40])}. Name a city's, such as `Europe/Berlin`."
        )
    return found


def zone_name(timezone: str) -> str:
    """Return a time zone's name as people write it. IANA's names for fixed offsets have the opposite sign."""
    offset = re.fullmatch(r"Etc/GMT([+-]\d+)", timezone)
    return f"UTC{-int(offset[1]):+}" if offset else timezone


@cache
def _timezones() -> dict[str, str]:
    # IANA's EST and Etc/ names are left out, because they mislead: EST has no summer time, and Etc/GMT+1 is UTC-1.
    names = ["UTC", "GMT", *sorted(name for name in available_timezones() if "/" in name and "Etc/" not in name)]
    short = {key: name for name, keys in _SHORT_NAMES.items() for key in keys.split()}
    return {key.lower(): name for name in names for key in (name, name.rpartition("/")[2])} | short
