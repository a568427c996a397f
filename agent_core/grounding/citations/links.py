"""Makes links that no person or source gave unclickable, by showing them as code."""

import html
import re
from collections.abc import Callable, Iterable, Iterator

from agent_core.grounding.citations.prose import Line
from agent_core.text.urls import CJK_PUNCTUATION

IsKnown = Callable[[str], bool]

UNSPACED = "\u0e00-\u0e7f\u3000-\u9fff\uff00-\uffef"  # scripts that put no space between a word and a link
_LETTER = rf"[^\W_{UNSPACED}]"
_HOST = rf"(?<!{_LETTER})(?<!{_LETTER}-)(?:{_LETTER}(?:{_LETTER}|-)*+\.){{1,12}}"
# Slack links bare domains. Endings that more often close a file's name, as in README.md, count only before a path.
_ENDINGS = (
    "com|org|net|edu|gov|mil|int|info|biz|app|dev|xyz|top|site|online|shop|store|tech|blog|news|club|link|live|page"
    "|cloud|click|wiki|pro|mobi|icu|vip|work|space|website|COM|ORG"
    "|(?!js|ts|py|md|sh|rs|rb|cs|cc|go|hs|kt|ps|db|gz|xz|so|mk|tf|id)[a-z]{2}"
)
_LINK = re.compile(
    r"(?i:(?<![a-z])(?:[a-z][a-z0-9+.-]{0,30}://|www\.|(?:mailto|tel|sms|javascript|magnet):(?=[\w+?])|data:\w{1,20}/)"
    r"|(?<=<)[a-z][a-z0-9+.-]{1,31}:).*"
    rf"|(?<![\w.+-])[\w.+-]{{1,64}}+@{_HOST}{_LETTER}{{2,}}"
    rf"|{_HOST}(?![jt]s\b)[A-Za-z]{{2,24}}(?::\d+)?(?:/|\?(?=\w)).*"
    rf"|{_HOST}(?:{_ENDINGS})(?!{_LETTER}|\.{_LETTER})(?::\d+)?"
    r"|(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?/.*"
    r"|://.*|(?<!<)@[\w.-]{1,255}+(?=>)"
)
_WRITTEN_LINK = re.compile(
    r"(?<!\\)!?\[(?P<label>(?:[^\[\]`\\]|\\[^`]){0,500}+)\]"
    r"\( ?<?(?P<url>(?:[^\s()<>`]|\([^\s()<>`]{0,200}\)){1,2000}+)>?(?: [\"'](?P<title>[^\"'`]{0,200})[\"'])? ?\)"
    r"|(?<!\\)<(?P<target>[A-Za-z][A-Za-z0-9+.-]{1,31}:[^\s<>|`]{1,2000}+)(?:\|(?P<caption>[^<>`\[\]\\]{0,500}+))?>"
)
_WORD = re.compile(rf"[^\s`{CJK_PUNCTUATION}]+")
_LONGEST_WORD = 5_000  # a longer word counts as a link unchecked: searching it would stall every thread
_MAY_LINK = re.compile(r"[.:@&](?:\S|(?<=[@&])|(?<=[wW]{3}\.))")  # it opens with a set, which is quick to scan for
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_TRAILING = re.compile(r"(?:\]\d{1,9}\[|[.,;:!?*_~'\"”’»>|…\\\])])*")  # matched against the link reversed
_LIVE_SYNTAX = re.compile(r"\\.|`|\((?<=\]\()")
_DEFINITION = re.compile(r"^([\s>*+\-\d.)]*+)(?=\[(?:[^\[\]\\]|\\.)*+(?:\]:|\\?\Z))")


def never(_link: str) -> bool:
    return False


def holds_link(text: str) -> bool:
    return any(len(word) > _LONGEST_WORD or _LINK.search(_decoded(word)) for word in _WORD.findall(text))


def without_links(text: str) -> str:
    return _WORD.sub(
        lambda word: _LINK.sub(" ", word[0][:_LONGEST_WORD]) if _MAY_LINK.search(word[0]) else word[0], text
    )


def defuse_links(line: Line, is_known: IsKnown) -> str:
    """The line with only known links left clickable."""
    # Discord has no indented code, so a link there is treated as prose.
    if line.kind == "fenced" or (line.kind == "indented" and not holds_link(line.text)):
        return line.text
    text = _joined(
        part for piece, code in line.pieces() for part in (_code(piece) if code else _prose(piece, is_known))
    )
    return _DEFINITION.sub(r"\1\\", text)


def _code(span: str) -> list[str]:
    """Rewrite a code span that Discord would end early, at three backticks, showing the rest as prose."""
    ticks = len(span) - len(span.lstrip("`"))
    if ticks < 3 or (ticks == 3 and "`" not in span[3:-3]):
        return [span]
    parts = filter(None, map(str.strip, re.split("(`+)", span[ticks:-ticks])))
    return ["\\`" * len(part) + " " if part[0] == "`" else f"`{part}`" for part in parts] or [" "]


def _prose(text: str, is_known: IsKnown) -> Iterator[str]:
    start = 0
    for found in _WRITTEN_LINK.finditer(text) if "](" in text or "<" in text else ():
        url = found["url"] or found["target"]
        label = found["label"] or found["caption"] or ""
        if text[found.start() - 1 : found.start()].isalnum() and not holds_link(url):
            continue  # `handlers[0](event)`
        yield from _words(text[start : found.start()].removesuffix("!"), is_known)
        yield from _written_link(label, url, found["title"], is_known)
        start = found.end()
    yield from _words(text[start:], is_known)


def _written_link(label: str, url: str, title: str | None, is_known: IsKnown) -> Iterator[str]:
    """Rewrite a Markdown link. An image becomes a plain link, because showing it would fetch its URL."""
    known = "://" in url and is_known(url)
    words = _joined(_words(label, lambda shown: known and is_known(shown)))
    if not label.strip() or label == url:
        yield f"<{url}>" if known else f"`{url}`"
    elif known:
        yield f"[{words}]({url})"
    else:
        # Without its brackets, a label such as "~~~" could open a block.
        yield f"{words} (" if label[0].isalpha() else f"[{words}] ("
        yield f'`{url} "{title}"`)' if title else f"`{url}`)"


def _words(text: str, is_known: IsKnown) -> Iterator[str]:
    start = 0
    for word in _WORD.finditer(text) if _MAY_LINK.search(text) else ():
        runs_on = text.startswith("`", word.end())  # a platform would take what follows as more of the address
        for begin, end in _unknown_links(word[0], never if runs_on else is_known):
            yield _escaped(text[start : word.start() + begin])
            yield f"`{word[0][begin:end]}`"
            start = word.start() + end
        if start <= word.start() and _is_unspaced(text, word) and (given := _last_address(word[0], is_known)):
            yield _escaped(text[start : word.end() - len(given)])
            yield f"<{given}>"  # or a platform would take the stop, and the words after it, as more of the address
            start = word.end()
    yield _escaped(text[start:])


def _is_unspaced(text: str, word: re.Match[str]) -> bool:
    return word.end() < len(text) and text[word.end()] in CJK_PUNCTUATION


def _last_address(word: str, is_known: IsKnown) -> str:
    found = re.search(r"(?<![<\\])https?://.*", word)
    return found[0] if found and not re.search("[<>]", word) and is_known(found[0]) else ""


def _unknown_links(word: str, is_known: IsKnown) -> Iterator[tuple[int, int]]:
    if not _MAY_LINK.search(word):
        return
    if len(word) > _LONGEST_WORD:
        yield from () if is_known(_trimmed(word)) else [(0, len(word))]
        return
    plain = _decoded(word)
    for found in _LINK.finditer(plain):
        link = _trimmed(found[0])
        if is_known(link):
            continue
        if plain != word:  # disguised by escapes, so where it starts and ends is lost
            yield 0, len(word)
            return
        yield found.start(), found.start() + len(link)


def _trimmed(link: str) -> str:
    """The link without the punctuation and the markers that follow it."""
    trailing = _TRAILING.match(link[::-1])
    end = max(1, len(link) - (trailing.end() if trailing else 0))
    unclosed = link.count("(", 0, end) > link.count(")", 0, end)
    return link[: end + 1 if unclosed and link[end : end + 1] == ")" else end]


def _decoded(word: str) -> str:
    return html.unescape(_ESCAPE.sub(r"\1", word)) if "\\" in word or ";" in word else word


def _escaped(text: str) -> str:
    """Escape what could still make a link, or pair with the backticks that are put around one."""
    return _LIVE_SYNTAX.sub(lambda found: found[0] if len(found[0]) == 2 else f"\\{found[0]}", text)


def _joined(parts: Iterable[str]) -> str:
    """Join the parts, with a space wherever two would run together into other syntax."""
    joined: list[str] = []
    for part in filter(None, parts):
        if joined and joined[-1][-1] + part[0] in ("``", "\\`", "](", "![", "<`"):
            joined.append(" ")
        joined.append(part)
    return "".join(joined)
