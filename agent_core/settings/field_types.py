"""The types of the settings' fields, with validators that accept values as people type them.

No error message repeats the value, since it may be a secret.
"""

import re
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

FINDING_IDS = "Slack has them in profiles and channel details; Discord copies them in Developer Mode"


def strip_quotes(value: object) -> object:
    """Strip surrounding spaces and quotes, which a host's settings page or `docker --env-file` leaves in."""
    if not isinstance(value, str):
        return value
    quoted = re.fullmatch(r'"([^"]*)"|\'([^\']*)\'|“([^“”]*)”|‘([^‘’]*)’', value.strip())
    return ("".join(quoted.groups("")) if quoted else value).strip()


def _split_names(value: object) -> object:
    return re.findall(r"[^\s,;\[\]\"']+", value) if isinstance(value, str) else value


def _ids(values: tuple[str, ...]) -> tuple[str, ...]:
    """Take the id out of a pasted mention. Refuse a name, which would match nobody and so lock everyone out."""
    ids = tuple(re.sub(r"^<[@#]!?(\w+)(\|.*)?>$", r"\1", value) for value in values)
    if any(value.startswith(("@", "#")) for value in ids):
        raise ValueError(f"it takes ids, not names. {FINDING_IDS}")
    return ids


def _split_paths(value: object) -> object:
    return [part.strip() for part in re.split(r"[,;\n]", value) if part.strip()] if isinstance(value, str) else value


def _lowered(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _without_thousands_separators(value: object) -> object:
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\d+\.\d{3}", value):
        raise ValueError("the point may mark thousands or decimals, so write digits only")
    return re.sub(r"(?<=\d)[,'\s](?=\d{3}\b)", "", value)


def _thousands(value: object) -> object:
    """Read 128k as 128,000. Where it meant 131,072, that errs on the safe side."""
    return re.sub(r"(?<=\d) ?[kK]$", "000", value) if isinstance(value, str) and "." not in value else value


def _dollars(value: object) -> object:
    if not isinstance(value, str):
        return value
    amount = re.sub(r"^(?:us)?\$|usd|dollars?|\$$", "", value.lower()).strip()
    return re.sub(r"[,'\s](?=\d{3}\b)", "", re.sub(r",(?=\d{1,2}$)|(?<=^0),", ".", amount))


def _rates(value: object) -> object:
    if not isinstance(value, str):
        return value
    rates = re.split(r"\s*[/;]\s*|,\s+|(?<=\d)\s+(?=[$\d])", value)
    if len(rates) not in (2, 3):
        raise ValueError("it takes US dollars for a million tokens in and out, such as 0.50/1.50, and then cached ones")
    return rates


def _has_host(address: str) -> bool:
    try:
        parts = urlsplit(address)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _web_address(value: str) -> str:
    if not (re.fullmatch(r"(?i:http|ws)s?://\S+", value) and _has_host(value)):
        raise ValueError("it must be a whole address, such as https://example.com")
    return value.rstrip("/")


def _redis_address(value: SecretStr) -> SecretStr:
    address = value.get_secret_value()
    networked = re.fullmatch(r"rediss?://[^\s/?#]+(/\d*)?(\?\S*)?", address) and _has_host(address)
    if not (networked or re.fullmatch(r"unix://\S+", address)):
        raise ValueError(
            "it must look like redis://localhost:6379/0 or rediss://user:password@host:6380, "
            "with any / ? # or space in the password percent-encoded"
        )
    return value


def _postgres_address(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"postgres(ql)?://([^\s/?#@]*@)?[^\s/?#@]*(/[^\s/?#@]*)?(\?\S*)?", value.get_secret_value()):
        raise ValueError(
            "it must look like postgresql://user:password@host:5432/database, "
            "with any @ / ? # or space in the password percent-encoded"
        )
    return value


def _key(value: SecretStr) -> SecretStr:
    key = re.sub(r"^(Bot|Bearer) +", "", value.get_secret_value())
    if re.search(r"\s", key):
        raise ValueError("it holds a space or a line break, so copy it again in one piece")
    if not (key.isascii() and key.isprintable()):
        raise ValueError("it holds a character that no key has, such as … or a curly quote, so copy it again in full")
    return SecretStr(key)


def _time_zone(value: str) -> str:
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(value).key
    zones = {zone.lower(): zone for zone in sorted(available_timezones())}
    if found := zones.get(wanted := value.lower().replace(" ", "_")):
        return found
    spellings = {name.rpartition("/")[2]: zone for name, zone in zones.items() if not name.startswith("etc/")} | zones
    near = get_close_matches(wanted, spellings, 1, 0.8)
    raise ValueError(f"it must be an IANA time zone, such as {spellings[near[0]] if near else 'Europe/Paris'}")


def normalise_tool_name(name: str) -> str:
    """The spelling by which tools' names are compared, so that an operator may write `Read-Page` for `read_page`."""
    return name.lower().replace("-", "_")


def _expand_home(value: Path) -> Path:
    try:
        return value.expanduser()
    except RuntimeError:
        raise ValueError("its ~ names no home folder, so write the path in full") from None


AnyCase = BeforeValidator(_lowered)
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_names)]
ToolName = Annotated[str, AfterValidator(normalise_tool_name)]
ToolNames = Annotated[tuple[ToolName, ...], NoDecode, BeforeValidator(_split_names)]
Ids = Annotated[Names, AfterValidator(_ids)]
Paths = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_paths)]
WholeNumber = Annotated[int, BeforeValidator(_without_thousands_separators)]
Count = Annotated[WholeNumber, Field(ge=0)]
Tokens = Annotated[WholeNumber, BeforeValidator(_thousands), Field(ge=1000)]
Dollars = Annotated[float, BeforeValidator(_dollars), Field(ge=0)]
Rates = Annotated[tuple[Dollars, ...], NoDecode, BeforeValidator(_rates)]
Url = Annotated[str, AfterValidator(_web_address)]
RedisUrl = Annotated[SecretStr, AfterValidator(_redis_address)]
PostgresUrl = Annotated[SecretStr, AfterValidator(_postgres_address)]
Key = Annotated[SecretStr, AfterValidator(_key)]
TimeZone = Annotated[str, AfterValidator(_time_zone)]
LocalPath = Annotated[Path, AfterValidator(_expand_home)]
