"""Finds URLs in text, and tells whether a URL is one that a person or a tool result gave."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

CJK_PUNCTUATION = (
    "。，、；：！？（）「」『』【】《》〈〉〔〕"  # CJK punctuation, which ends a URL though no space follows
)
_CHARACTER = rf"[^\s<>\"`|\\\[\]{{}}“”«»{CJK_PUNCTUATION}]"
_URL = re.compile(
    rf"https?://(?:\[[0-9a-f:.]{{2,45}}\])?{_CHARACTER}*"
    rf"|(?<![\w@./-])(?:[^\W_][\w-]{{0,62}}\.){{1,8}}[a-z]{{2,24}}(?![\w@-])(?::\d{{1,5}})?(?:[/?]{_CHARACTER}*)?",
    re.IGNORECASE,
)


def urls_in(text: str) -> set[str]:
    """Return every URL in the text, without the punctuation around it. A bare `example.com/a` gains `https://`."""
    return {url for match in _URL.finditer(text) if _comparison_key(url := _with_scheme(_trimmed(match[0])))}


class UrlSet:
    """A set of known URLs that ignores differences of spelling. Each is parsed only once."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._given = {(_comparison_key(url), url.partition("#")[2]) for url in urls}
        self._given |= {(identity, "") for identity, _ in self._given}

    def __contains__(self, url: str) -> bool:
        """A fragment must be known too: a page's script can read it, so an invented one could leak the conversation."""
        return bool(wanted := _comparison_key(url)) and (wanted, url.partition("#")[2]) in self._given


def matching_url(url: str, known: Iterable[str]) -> str | None:
    """Return the known URL that `url` is another spelling of, or None.

    Callers open the returned URL, so that the model cannot leak data through the way it spells one.
    """
    if not (wanted := _comparison_key(url)):
        return None
    same = sorted(given for given in known if _comparison_key(given) == wanted)
    return _with_scheme(url if url in same else same[-1]) if same else None


def _with_scheme(url: str) -> str:
    url = url.strip()
    return url if re.match(r"[a-z][a-z0-9+]*://", url, re.IGNORECASE) else f"https://{url}"


def _trimmed(url: str) -> str:
    """Strip closing punctuation and any unmatched bracket. In `(see …/Mercury_(planet))`, the inner pair stays."""
    depth = 0
    for bracket in re.finditer(r"[()]", url):
        depth += 1 if bracket[0] == "(" else -1
        if depth < 0:
            url = url[: bracket.start()]
            break
    return url.rstrip(".,;:!?'’*~…")


def _comparison_key(url: str) -> tuple[object, ...] | None:
    """Return a key for comparing URLs, which ignores the scheme, `www.`, escapes, a final slash and the fragment."""
    try:
        parts = urlsplit(_with_scheme(url))
        port = None if parts.port in (80, 443) else parts.port
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.hostname or "\\" in parts.netloc:
        return None
    host = parts.hostname.removeprefix("www.")
    return parts.username, parts.password, host, port, unquote(parts.path).removesuffix("/"), unquote(parts.query)
