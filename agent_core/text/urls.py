"""Finding addresses in text, and telling whether an address is one that somebody gave."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

WIDE_STOPS = "。，、；：！？（）「」『』【】《》〈〉〔〕"  # no space follows these, yet they end an address
_CHARACTER = rf"[^\s<>\"`|\\\[\]{{}}“”«»{WIDE_STOPS}]"
_ADDRESS = re.compile(
    rf"https?://(?:\[[0-9a-f:.]{{2,45}}\])?{_CHARACTER}*"
    rf"|(?<![\w@./-])(?:[^\W_][\w-]{{0,62}}\.){{1,8}}[a-z]{{2,24}}(?![\w@-])(?::\d{{1,5}})?(?:[/?]{_CHARACTER}*)?",
    re.IGNORECASE,
)


def urls_in(text: str) -> set[str]:
    """Every address in the text, less the punctuation around it. A bare `example.com/a` gains `https://`."""
    return {url for match in _ADDRESS.finditer(text) if _identity(url := _whole(_trimmed(match[0])))}


class Addresses:
    """Many addresses, each parsed once, among which others are looked up."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._given = {(_identity(url), url.partition("#")[2]) for url in urls}
        self._given |= {(identity, "") for identity, _ in self._given}

    def __contains__(self, url: str) -> bool:
        """A page's script can read the fragment, so one that nobody gave could carry the thread away."""
        return bool(wanted := _identity(url)) and (wanted, url.partition("#")[2]) in self._given


def as_given(url: str, known: Iterable[str]) -> str | None:
    """The known address that `url` stands for. Open that one, so that not even a spelling can carry a message."""
    if not (wanted := _identity(url)):
        return None
    same = sorted(given for given in known if _identity(given) == wanted)
    return _whole(url if url in same else same[-1]) if same else None


def _whole(url: str) -> str:
    url = url.strip()
    return url if re.match(r"[a-z][a-z0-9+]*://", url, re.IGNORECASE) else f"https://{url}"


def _trimmed(url: str) -> str:
    """Up to the bracket that closes the text around it, so that `(see …/Mercury_(planet))` keeps its own."""
    depth = 0
    for bracket in re.finditer(r"[()]", url):
        depth += 1 if bracket[0] == "(" else -1
        if depth < 0:
            url = url[: bracket.start()]
            break
    return url.rstrip(".,;:!?'’*~…")


def _identity(url: str) -> tuple[object, ...] | None:
    """What two spellings of one address share: all but scheme, `www.`, escapes, last slash and fragment."""
    try:
        parts = urlsplit(_whole(url))
        port = None if parts.port in (80, 443) else parts.port
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.hostname or "\\" in parts.netloc:
        return None
    host = parts.hostname.removeprefix("www.")
    return parts.username, parts.password, host, port, unquote(parts.path).removesuffix("/"), unquote(parts.query)
