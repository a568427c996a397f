"""Reads a `library` command, with its address as Slack or Discord delivers it, and its options as words or flags."""

import re
from dataclasses import dataclass, replace

from agent_core.retrieval.types import spelled_name

MOST_PAGES, LONGEST_NAME, LONGEST_ABOUT = 5_000, 60, 200
USAGE = (
    "- `library`: list the collections\n"
    "- `library add URL`, perhaps with `as NAME` and `for #channel`: add one\n"
    "- `library sync`, or `library sync NAME`: read what has changed\n"
    "- `library remove NAME`: remove one"
)

_SYNONYMS = {"": "list", "status": "list", "delete": "remove"}
_EVERYTHING = re.compile(r"now|(?:all|all collections|everything)(?: now)?", re.I)
_COURTESY = re.compile(r"(?:,? (?:as well|too))?(?:,? (?:thanks|thank you))?$", re.I)
_QUOTES = "\"'“”‘’`"
# The adapters spell a link that has a label as `label (address)`. A slash command may leave Slack's own form.
_ADDRESS = re.compile(
    r"<(?P<bracketed>[^\s<>|]+)(?:\|[^<>]*)?>"
    r"|(?:(?! --| about )[^\"“])*? \((?P<labelled>https?://\S+)\)(?=[\s.,]|$)"
    r"|(?P<bare>\S+)"
)
_LOOKS_LIKE_ADDRESS = re.compile(r"[/\\~]|\w[.:@]\w")
_OPTIONS = {
    **dict.fromkeys(("as", "name", "named", "called"), "name"),
    **dict.fromkeys(("for", "audience"), "audience"),
    "about": "about",
    "max-pages": "most_pages",
}
_DASHES = ("--", "—", "–")  # phones and Macs turn two hyphens into a dash
_WORD = re.compile(r"\"[^\"]*\"|“[^”]*”|\S+")
# "Library sync failed" is a remark, unless a collection has that name.
_PREDICATE = re.compile(
    r"fail\w*|broke\w*|work(?:s|ed|ing)?|stuck|hangs|slow|down|done|finished|stopped|crash\w*|errors?|issues?"
    r"|problems?|status|schedule|frequency|interval|settings?|button|command|docs|help|permissions?|requests?",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Request:
    verb: str  # "list", "help", "add", "sync", "remove" or "confirm"
    target: str = ""  # an address, or a collection's name
    name: str | None = None
    audience: str = ""  # as it was typed
    about: str | None = None
    most_pages: int | None = None
    mistake: str = ""  # what is wrong with the options
    may_be_remark: bool = False  # it is a command only if `target` names a collection


def parse_request(argument: str, typed: str) -> Request | None:
    """None for a sentence that merely begins like the command.

    `argument` has lost its final punctuation, with which an address may end, so that is read from the `typed` message.
    """
    verb, _, rest = argument.partition(" ")
    verb = verb.lower().rstrip(":")
    verb = _SYNONYMS.get(verb, verb)
    if verb == "add" and rest:
        return _addition(_COURTESY.sub("", rest + _lost_ending(rest, typed)))
    if verb in ("list", "help", "add"):
        return None if rest else Request(verb)
    if verb not in ("sync", "remove", "confirm"):
        return None
    if verb == "sync" and _EVERYTHING.fullmatch(rest):
        return Request(verb)
    is_quoted = rest.startswith(tuple(_QUOTES))
    may_be_remark = not is_quoted and (" " in rest or bool(_PREDICATE.fullmatch(rest)))
    return Request(verb, rest.removesuffix(" now").strip(_QUOTES), may_be_remark=may_be_remark)


def _lost_ending(rest: str, typed: str) -> str:
    """The underscores with which an address ends, as a Drive folder's id may, unless they close italics."""
    found = re.search(rf"{re.escape(rest.split()[-1])}(_+)[\s`*.!]*$", typed)
    return found[1] if found and not typed.lstrip().startswith("_") else ""


def _addition(text: str) -> Request | None:
    found = _ADDRESS.match(text)
    assert found
    address = next(filter(None, found.groups())).rstrip(",").strip(_QUOTES).replace("&amp;", "&")
    words = _WORD.findall(text[found.end() :].lstrip(" ,."))
    if words and not words[0].startswith(_DASHES) and not _LOOKS_LIKE_ADDRESS.search(address):
        return None
    if words and not _option_in(words[0]):
        mistake = "I did not understand what follows the address. Give a name with “as”, and an audience with “for”."
        return Request("add", address, mistake=mistake) if len(words) <= 2 else None
    return _with_options(Request("add", address), words)


def _option_in(word: str, *, flags_only: bool = False) -> str:
    """The option that a word begins, or an empty string. An unknown flag is returned as it is."""
    if word.startswith(_DASHES):
        flag = word.lstrip("-—–").partition("=")[0].lower()
        return _OPTIONS.get(flag, flag and f"--{flag}")
    return "" if flags_only else _OPTIONS.get(word.lower().rstrip(":"), "")


def _with_options(request: Request, words: list[str]) -> Request:
    values: dict[str, list[str]] = {}
    option = ""
    for word in words:
        # A description is free text, in which "for" is just a word, unless quotation marks have ended it.
        is_free_text = option == "about" and not any(each.endswith(('"', "”")) for each in values[option])
        if begun := _option_in(word, flags_only=is_free_text):
            option = begun
            values.setdefault(option, []).extend(word.split("=", 1)[1:])
        else:
            values[option].append(word)
    given = {name: " ".join(parts).strip(f"{_QUOTES}, ") for name, parts in values.items()}
    if mistake := _mistake_in(given):
        return replace(request, mistake=mistake)
    return replace(
        request,
        name=spelled_name(given["name"]) if "name" in given else None,
        audience=given.get("audience", ""),
        about=given.get("about"),
        most_pages=int(given["most_pages"].replace(",", "")) if "most_pages" in given else None,
    )


def _mistake_in(given: dict[str, str]) -> str:
    pages = given.get("most_pages", "1").replace(",", "")
    if given.keys() - {*_OPTIONS.values()}:
        return "From chat, the options are --name, --audience, --about and --max-pages."
    if not 0 < len(spelled_name(given.get("name", "default"))) <= LONGEST_NAME:
        return f"A name needs a letter or a digit, and may have {LONGEST_NAME} characters."
    if given.get("audience") == "":
        return "Say who may read it: team, public, me, or some channels."
    if len(given.get("about", "")) > LONGEST_ABOUT:
        return f"A description may have {LONGEST_ABOUT} characters."
    if not (pages.isdecimal() and 0 < int(pages) <= MOST_PAGES):
        return f"From chat, --max-pages takes a number from 1 to {MOST_PAGES:,}."
    return ""
