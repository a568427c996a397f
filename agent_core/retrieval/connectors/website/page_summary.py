"""Classifies one web page by its content: a document, a login form, a maintenance page or a "not found" page.

Servers send such notices with status 200 too. The patterns here are for English only; page_comparison.py detects
notices in any language.
"""

import re
import zlib
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

from lxml import etree, html

from agent_core.retrieval.connectors.website.crawler import AGENT, CrawlResponse
from agent_core.retrieval.connectors.website.links import canonical_address, page_links, refresh_target
from agent_core.text.decoding import decoded

NoticeKind = Literal["login", "outage", "missing", "scripts"]

SHORT = 500  # characters of main text. A longer page is never taken for a notice because of its wording.
_TINY = 250  # characters of main text, within which a page is nothing but its login form or its redirect
_SAMPLE = 64  # words that are kept of a page, to compare it with another

_SITE = r"(?:(?:this|the|our) )?(?:(?:web ?)?site|page|service|server|system|wiki|portal|docs|documentation)"
_LOG_IN = r"(?:log|sign)[ -]?[io]n"
_MAINTENANCE = r"(?:scheduled |planned |routine |some )?maintenance"
_DOWN = rf"(?:(?:down|offline|closed|unavailable) for|under|undergoing|performing|doing|in) {_MAINTENANCE}"
_BACK_SOON = r"be (?:right back|back (?:online |up )?(?:soon|shortly|in a))"
_LOGIN_HEADLINE = re.compile(rf"(?:please )?{_LOG_IN}(?: to .{{1,40}}| with .{{1,30}})?|single sign-on")
# Each of these must be a whole heading, or a whole part of the title.
_HEADLINES: dict[NoticeKind, re.Pattern[str]] = {
    "outage": re.compile(
        rf"(?:{_SITE} (?:is )?)?(?:currently |temporarily )?(?:{_DOWN}|unavailable|offline)|(?:we'll )?{_BACK_SOON}"
        r"|maintenance (?:mode|in progress)|(?:error )?(?:50\d )?(?:internal server error|bad gateway|gateway time-?out"
        r"|service (?:temporarily )?unavailable)|too many requests|just a moment|(?:application|database) error"
        r"|error establishing a database connection|something went wrong"
    ),
    "login": re.compile(
        rf"(?:{_LOG_IN}|authentication|authorization) required|(?:40[13] )?(?:access denied|unauthorized|forbidden)"
    ),
    "missing": re.compile(
        r"(?:error )?(?:404|410)(?: error)?|(?:error )?(?:404 )?(?:(?:page|file|article|document) )?not found(?: 404)?"
    ),
}
# These may stand anywhere in the text, so they speak of the site or the page itself.
_SENTENCES: dict[NoticeKind, re.Pattern[str]] = {
    "outage": re.compile(
        rf"(?:\bwe(?:'re| are)|(?:^|[.!] |\bthis |\bour ){_SITE} (?:is|are)) (?:currently |temporarily )?"
        rf"(?:{_DOWN}(?! (?:every|each|on)\b)|temporarily unavailable)|\bwe(?:'ll| will| should) {_BACK_SOON}"
        r"|checking your browser before|verify(?:ing)? (?:that )?you are (?:a )?human"
    ),
    "login": re.compile(
        r"\b(?:log|sign)(?:ged|ed)?[ -]?in to (?:continue(?:$|[.!]| with| to)|(?:view|see|read|access) this)"
        r"|you (?:do not|don't) have (?:permission|access) to (?:(?:view|see|read|access) )?this (?:page|site|resource)"
    ),
    "missing": re.compile(
        r"\b(?:this|that|the requested|the) (?:page|article)(?: (?:that )?you(?:'re| are| were)? (?:looking for"
        r"|requested))? (?:does not exist|doesn't exist|no longer exists|(?:could not|cannot|can't) be found"
        r"|was not found|(?:has been|was) (?:removed|deleted)|is no longer available)"
    ),
    "scripts": re.compile(r"^(?:loading|please wait)\W*$|enable javascript to (?:run|use|view|continue)"),
}
_LOGIN_ADDRESS = re.compile(
    r"^(?:accounts?|id|idp)\.|\.(?:okta|auth0|cloudflareaccess|onelogin)\.com/|[?&](?:samlrequest|redirect_uri)="
    r"|(?<![a-z])(?:(?:user)?log[-_]?[io]n|sign[-_]?[io]n|sso|saml|oauth|auth|authorize|authenticate)(?![a-z])"
)
_OUTAGE_ADDRESS = re.compile(r"^status\.|/(?:maintenance|offline|unavailable|outage|50[023x])(?:\.\w+|/)?$")
# What differs between two showings of one notice: a time of day, or the id of a request.
_VARYING = re.compile(r"\d\d:\d\d:\d\d[\d.]*|\b(?=[a-f-]{0,40}\d)(?=[\d-]{0,40}[a-f])[\da-f][\da-f-]{7,}\b")


@dataclass(frozen=True, slots=True)
class PageSummary:
    digest: bytes  # the same for two copies of a document
    fuzzy_digest: bytes  # the same for two showings of a notice, even if it repeats the address or gives the time
    short: bool = False
    notice: NoticeKind | None = None
    asks_password: bool = False
    indexed: bool = True  # whether robots may index it
    links: tuple[str, ...] = ()  # those that robots may follow
    leads_to: str = ""  # where it sends the browser, if it does nothing else
    canonical: str = ""  # the address that it names as canonical
    heading: str = ""
    word_sample: frozenset[int] = frozenset()  # its words' lowest hashes, so that similar texts have similar samples


def notice_at(url: str) -> NoticeKind | None:
    """The kind of notice that a redirect's target seems to be, judging by its address alone."""
    address = unquote(url).partition("://")[2].lower()
    if _OUTAGE_ADDRESS.search(address.partition("?")[0]):
        return "outage"
    return "login" if _LOGIN_ADDRESS.search(address) else None


def summarize(asked: str, visit: CrawlResponse) -> PageSummary:
    """Summarise the response to a request for the address `asked`. This runs in a parser's child process."""
    directives = _robots_directives(visit.headers.get_list("X-Robots-Tag"))
    if "html" in visit.media_type and (tree := _parsed(visit.data)) is not None:
        return _summarize_html(asked, visit, tree, directives)
    digest, short = sha256(visit.data).digest(), len(visit.data) <= SHORT
    indexed, canonical = "noindex" not in directives, canonical_address(visit)
    if not short:
        return PageSummary(digest, digest, indexed=indexed, canonical=canonical)
    text = _words(decoded(visit.data) or "")
    notice = _notice_in(asked, [text], text)
    return PageSummary(digest, _fuzzy_digest(asked, text), short, notice, indexed=indexed, canonical=canonical)


def _summarize_html(asked: str, visit: CrawlResponse, tree: Any, directives: set[str]) -> PageSummary:
    metas = [meta for meta in tree.iter("meta") if meta.get("name", "").lower() in ("robots", AGENT.lower())]
    directives = directives | _robots_directives([meta.get("content", "") for meta in metas])
    links = [] if "nofollow" in directives else page_links(visit.url, tree)
    target, title = refresh_target(visit.url, tree), _words(tree.findtext(".//title") or "")
    canonical = canonical_address(visit, tree)
    etree.strip_elements(tree, "head", "script", "style", "svg", "template", "noscript", etree.Comment, with_tail=False)
    digest = sha256(" ".join([title, *" ".join(tree.itertext()).split()]).encode()).digest()

    main = _main_part(tree)
    text = _words(" ".join(main.itertext()))
    short = len(text) <= SHORT
    headings = [_words(heading.text_content()) for heading in main.xpath("(.//h1)[1]")]
    headlines = [*re.split(r" [-–—|·•»:]+ |: ", title), *headings]
    asks_password = any(each.get("type", "").lower() == "password" for each in main.iter("input"))
    says_login = any(_LOGIN_HEADLINE.fullmatch(_bare(headline)) for headline in headlines)
    sent_to_login = visit.url != asked and notice_at(visit.url) == "login" and notice_at(asked) != "login"
    has_controls = bool(main.xpath(".//form | .//button | .//input"))
    is_login = (
        (asks_password and (says_login or sent_to_login or len(text) <= _TINY))
        or (short and sent_to_login and (visit.temporary or says_login))
        or (says_login and len(text) <= _TINY and (has_controls or not _names_topic(asked, "log login sign signin")))
        or bool(main.xpath(".//input[@name='SAMLRequest']"))
    )
    notice = "login" if is_login else _notice_in(asked, headlines, text) if short else None
    leads_to = target if len(text) <= _TINY and notice != "outage" else ""
    fuzzy_digest = _fuzzy_digest(asked, f"{title} {text} {leads_to}")
    return PageSummary(
        digest,
        fuzzy_digest,
        short,
        notice,
        asks_password,
        indexed="noindex" not in directives,
        links=(*links, target),
        leads_to=leads_to,
        canonical=canonical,
        heading=next(iter(headings), title),
        word_sample=frozenset(sorted({zlib.crc32(word.encode()) for word in text.split()})[:_SAMPLE]),
    )


def _parsed(data: bytes) -> Any:
    try:
        return html.document_fromstring(
            (decoded(data) or "").encode(), html.HTMLParser(encoding="utf-8", huge_tree=True)
        )
    except etree.LxmlError:
        return None


def _main_part(tree: Any) -> Any:
    """The page's content, without the menus, banners and login boxes that every page has. It changes the tree."""
    for element in tree.xpath("//nav | //aside | //footer | //dialog | //header[not(.//h1)] | //header//form"):
        element.drop_tree()
    return next(iter(tree.xpath("//main | //*[@role='main']")), tree)


def _notice_in(asked: str, headlines: list[str], text: str) -> NoticeKind | None:
    """The notice that the wording shows. Words that the address repeats (/errors/access-denied) are only its topic."""
    for kind, sentence in _SENTENCES.items():
        matches = [sentence.search(text)]
        if kind in _HEADLINES:
            matches += [_HEADLINES[kind].fullmatch(_bare(headline)) for headline in headlines]
        if (words := " ".join(match[0] for match in matches if match)) and not _names_topic(asked, words):
            return kind
    return None


def _names_topic(url: str, words: str) -> bool:
    name = unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2].lower()
    telling = {*re.findall(r"[a-z\d]{3,}", words)} - {"page", "article", "site", "docs", "wiki", "the", "this", "for"}
    return bool(telling & {*re.findall(r"[a-z\d]+", name)})


def _robots_directives(values: list[str]) -> set[str]:
    """`none` stands for noindex and nofollow, except as the value of a rule such as `max-image-preview`."""
    said = {*re.findall(r"\w+", re.sub(r"max-[\w-]+\s*:\s*[\w-]+", "", " ".join(values).lower()))}
    return said | {"noindex", "nofollow"} if "none" in said else said


def _fuzzy_digest(asked: str, text: str) -> bytes:
    path = urlsplit(asked).path.lower()
    own_address = "|".join(re.escape(each) for each in (asked.lower(), path, unquote(path)))
    return sha256(_VARYING.sub("", re.sub(rf"(?<!\w)(?:{own_address})(?!\w)", "", text)).encode()).digest()


def _words(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())


def _bare(headline: str) -> str:
    return " ".join(re.findall(r"\w[\w'-]*", headline))
