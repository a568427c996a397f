"""Lays out a reply as Block Kit messages, called pages. Nothing here calls Slack."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from agent_core.conversation import Button, Mark, Reply, Source
from agent_core.conversation.replies import LONGEST_MARK
from bots.markdown import clip, split, trace_lines, unlinked, utf16
from bots.markdown.size_limits import SizeLimits, fit_reply
from bots.slack.api import Payload
from bots.slack.markup import escape, link, to_mrkdwn, without_pings

THINKING = "Thinking…"
BLOCKS_REFUSED = ("invalid_blocks", "msg_blocks_too_long", "msg_blocks_too_many", "msg_too_long")

# A post holds 12,000 characters and 50 blocks, counting those that Slack makes of Markdown. The body leaves some of
# both for the footer.
_BODY_SIZE, _BODY_BLOCKS = 10_000, 40
_PAGE_SIZE = 12_000
_ELEMENT_SIZE = 3000
_SIZE_LIMITS = SizeLimits(14, _BODY_SIZE, uploads=1 << 30, upload=1 << 30)  # a fifteenth post holds the files
_FOOTER_BLOCKS = 8
_NOTIFICATION_SIZE = 600  # escaping can turn one character into five, and an edit allows 4,000


@dataclass(frozen=True, slots=True)
class Page:
    """One post."""

    text: str  # for notifications and screen readers
    blocks: list[Payload]

    @property
    def arguments(self) -> Payload:
        return {"text": self.text, "blocks": self.blocks}


def fit(reply: Reply, basic: bool = False) -> tuple[Reply, list[Page]]:
    """Cut a final reply to what Slack can show, and lay it out. If anything is cut, the full text is attached."""
    return fit_reply(reply, partial(final_pages, basic=basic), _SIZE_LIMITS)


def final_pages(reply: Reply, basic: bool = False) -> list[Page]:
    """The pages of a final reply. With `basic`, only blocks that work in every workspace and surface are used."""
    if basic:
        parts = split(to_mrkdwn(reply.text), _ELEMENT_SIZE, utf16)
        pages = [Page(clip(part, _ELEMENT_SIZE), [_section(part)]) for part in parts]
    else:
        parts = _body(reply.text)
        pages = [_page(part, [_markdown(part)]) for part in parts]
    size = utf16(parts[-1]) if parts else 0
    for element in _footer_elements(reply):
        size += utf16(element["text"])
        if not pages or size > _PAGE_SIZE or len(pages[-1].blocks) > _FOOTER_BLOCKS:
            pages.append(_page("Details", []))
            size = utf16(element["text"])
        pages[-1].blocks.append(_context(element))
    if pages:
        pages[-1].blocks.extend(_buttons(reply.buttons, basic))
    if pages and reply.ping:
        mention = f"<!subteam^{reply.ping.id}>" if reply.ping.id.startswith("S") else f"<@{reply.ping.id}>"
        pages[0] = Page(f"{mention} {pages[0].text}", [_section(mention), *pages[0].blocks])
    return pages


def simplified(page: Page) -> Page:
    """The same page in basic blocks. It is used when earlier pages have been sent and cannot be laid out again."""
    blocks: list[Payload] = []
    for block in page.blocks:
        if block["type"] == "markdown":
            blocks += map(_section, split(to_mrkdwn(block["text"]), _ELEMENT_SIZE, utf16))
        elif block["type"] == "context_actions":
            faces = {"good": block["elements"][0]["positive_button"], "bad": block["elements"][0]["negative_button"]}
            blocks.append(_actions(faces))
        else:
            blocks.append(block)
    return Page(page.text, blocks)


def draft_page(reply: Reply) -> Page:
    """As much of a draft as one post holds."""
    body = _body(reply.text[: 2 * _BODY_SIZE])[:1]
    status = clip(reply.status, 200) or ("" if body else THINKING)
    footer = _packed(map(without_pings, [*trace_lines(reply.trace, 100)[-8:], status]))
    blocks = [*map(_markdown, body), *(_context(_plain(text)) for text in footer), *_buttons(reply.buttons)]
    return _page(body[0] if body else status, blocks)


def mark_block(mark: Mark) -> Payload:
    """A mark, with an id by which it is found again. A link too long for the block is left out."""
    line = f"⚠️ *{escape(mark.label)}* {escape(unlinked(clip(mark.text, LONGEST_MARK, utf16)))}"[:_ELEMENT_SIZE]
    linked = f"{line} {link(mark.source.url, clip(mark.source.title, 150, utf16) or 'Source')}" if mark.source else line
    return _section(linked if utf16(linked) <= _ELEMENT_SIZE else line) | {"block_id": f"mark {mark.label}"}


def without_notes(blocks: Sequence[Payload], notes: Sequence[str]) -> list[Payload]:
    """Take lines of small print out of a post's blocks. A block that holds nothing else goes too."""
    kept = []
    for block in blocks:
        lines = block["elements"][0].get("text", "").split("\n") if block["type"] == "context" else []
        if (others := [line for line in lines if line not in notes]) == lines:
            kept.append(block)
        elif others:
            kept.append(_context(_plain("\n".join(others))))
    return kept


def as_sections(mrkdwn: str) -> list[Payload]:
    return [*map(_section, split(mrkdwn, _ELEMENT_SIZE, utf16))]


def home_view(reply: Reply) -> Payload:
    return {"type": "home", "blocks": [block for page in final_pages(reply, basic=True) for block in page.blocks][:100]}


def _body(text: str) -> list[str]:
    return split(without_pings(text), _BODY_SIZE, utf16, _BODY_BLOCKS)


def _page(summary: str, blocks: list[Payload]) -> Page:
    if len(summary) > _NOTIFICATION_SIZE:
        summary = summary[:_NOTIFICATION_SIZE].rsplit(" ", 1)[0] + "…"
    # The cut may expose an address in code, and an edit cannot turn link previews off.
    return Page(escape(unlinked(summary)), blocks)


def _footer_elements(reply: Reply) -> Iterator[Payload]:
    """The small text under an answer: its sources, notes and trace."""
    sources = [_source_line(source, reply.cited) for source in reply.sources]
    if sources and not reply.cited:
        sources.insert(0, "Consulted:")
    yield from map(_mrkdwn, _packed(sources))
    yield from map(_plain, _packed(without_pings(clip(note, 2000, utf16)) for note in reply.notes))
    yield from map(_plain, _packed(map(without_pings, trace_lines(reply.trace))))


def _source_line(source: Source, cited: bool) -> str:
    number = f"[{source.number}] " if cited else "• "
    title = clip(source.title or source.url, 150, utf16) or "Source"
    credit = f" · {escape(clip(source.credit, 150, utf16))}" if source.credit else ""
    line = number + link(source.url, title) + credit
    return line if utf16(line) < _ELEMENT_SIZE else number + escape(title) + credit


def _packed(lines: Iterable[str]) -> list[str]:
    """Whole lines, in as few text elements as will hold them."""
    texts: list[str] = []
    for line in filter(None, lines):
        if texts and utf16(texts[-1]) + utf16(line) < _ELEMENT_SIZE:
            texts[-1] += f"\n{line}"
        else:
            texts.append(line)
    return texts


def _buttons(buttons: Sequence[Button], basic: bool = False) -> Iterator[Payload]:
    faces: dict[str, Payload] = {
        button.action: {
            "text": _plain(without_pings(clip(button.label, 60))),
            "value": f"{button.action}:{button.value}",
        }
        for button in buttons
    }
    if not basic and {"good", "bad"} <= faces.keys():
        rating = {"positive_button": faces.pop("good"), "negative_button": faces.pop("bad")}
        yield {"type": "context_actions", "elements": [{"type": "feedback_buttons", "action_id": "rate", **rating}]}
    if faces:
        yield _actions(faces)


def _actions(faces: dict[str, Payload]) -> Payload:
    elements = [{"type": "button", "action_id": action, **face} for action, face in faces.items()]
    return {"type": "actions", "elements": elements}


def _section(text: str) -> Payload:
    return {"type": "section", "text": _mrkdwn(text)}


def _markdown(text: str) -> Payload:
    return {"type": "markdown", "text": text}


def _context(element: Payload) -> Payload:
    return {"type": "context", "elements": [element]}


def _mrkdwn(text: str) -> Payload:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _plain(text: str) -> Payload:
    return {"type": "plain_text", "text": text, "emoji": False}
