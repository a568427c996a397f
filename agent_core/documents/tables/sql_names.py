"""Makes SQL identifiers and string literals. The identifiers need no quotes, which models often forget."""

import re
import unicodedata
from collections.abc import Collection

_RESERVED = re.compile(
    "all|analy[sz]e|and|anti|any|array|as|asc|asof|a?symmetric|at|authorization|binary|both|by|case|cast|check|collate|"
    "collation|columns?|concurrently|constraint|create|cross|default|deferrable|desc|describe|distinct|do|else|end|"
    "except|false|fetch|for|foreign|freeze|from|full|generated|glob|group|having|i?like|in|initially|inner|intersect|"
    "into|is|isnull|join|lambda|lateral|leading|left|limit|map|natural|not|notnull|null|offset|on|only|or|order|outer|"
    "overlaps|pivot(_longer|_wider)?|placing|positional|primary|qualify|references|returning|right|rowid|select|semi|"
    "show|similar|some|struct|summarize|table|tablesample|then|to|trailing|true|try_cast|tuple|union|unique|unpack|"
    "unpivot|using|variadic|verbose|when|where|window|with"
)
_LONGEST = 60


def sql_name(label: str) -> str:
    """`Unit price ($)` is unit_price, `2024` is _2024, and `Order` is order_."""
    text = unicodedata.normalize("NFKC", label).lower().replace("%", " percent ").replace("#", " number ")
    words = "".join(sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in text).split()
    name = "_".join(words)[:_LONGEST]
    return f"_{name}" if name[:1].isdigit() else f"{name}_" if _RESERVED.fullmatch(name) else name


def unique_name(name: str, taken: Collection[str]) -> str:
    """Return `name`, with a number added if it is already taken."""
    candidates = (name if count == 1 else f"{name.rstrip('_')}_{count}" for count in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def sql_literal(text: str) -> str:
    """Text as an SQL literal."""
    return "'" + text.replace("'", "''") + "'"
