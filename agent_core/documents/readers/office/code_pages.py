"""Office's old formats and RTF name an encoding by the number of its code page."""

import codecs

_MAC = {10000: "mac_roman", 10006: "mac_greek", 10007: "mac_cyrillic", 10029: "mac_latin2", 10081: "mac_turkish"}


def encoding_named(page: int, default: str) -> str:
    try:
        return codecs.lookup(_MAC.get(page, f"cp{page}")).name
    except LookupError:
        return default
