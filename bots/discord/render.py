"""Lays out a reply as Discord posts. Nothing here calls Discord."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from textwrap import dedent
from urllib.parse import quote

from agent_core.conversation import Button, Mark, Message, Picture, Ping, Reply, Source
from agent_core.conversation.replies import LONGEST_MARK
from agent_core.grounding.citations.prose import lines_of
from agent_core.runtime.replies.long_answers import as_text
from bots.discord.manifest import Payload
from bots.markdown import Block, blocks, clip, escape, outside_code, split, tables_as_text, trace_lines, unlinked, utf16
from bots.markdown.size_limits import SizeLimits, Upload, fit_reply, uploads_of

LIMIT = 2000
UNNAMED_THREAD = "Question"

_NO_PREVIEWS = 1 << 2
_BUTTONS_IN_A_ROW = 5
_SIZE_LIMITS = SizeLimits(15, LIMIT, uploads=24 << 20, upload=10 << 20)  # a request takes 25 MiB
_LONGEST_DRAFT = 30_000
_STYLES = {"approve": 3, "keep": 3, "erase": 4}  # green and red; the rest are grey
_GAP = "\u200b"
_MENTION = re.compile(r"<(?=@[!&]?\d+>)|(?<![\w/])@(?=everyone|here)")
_NOT_ATTACHED = "Discord did not take my upload. Footnote may lack the Attach Files permission here."

# What Discord's Markdown lacks, or reads in another way: a sign that is quick to look for, a pattern, and its rewrite.
_DIALECT = (
    ("####", r"^#{4,6} ", "### "),
    *((rule, rf"^\{rule[0]}{{3,}}+ *+$", "─" * 12) for rule in ("---", "***", "___")),
    ("[ ]", r"^( *+[-*] )\[ \] ", r"\1☐ "),
    ("] ", r"^( *+[-*] )\[[xX]\] ", r"\1☑ "),
    ("+ ", r"^( *+)\+ ", r"\1- "),
    ("![", r"!(?=\[[^\[\]\n]*+\]\()", ""),
    ("](", r"\[(https?://[^\s\[\]]++)\]\(\1\)", r"<\1>"),
    ("__", r"(?<![\w/])__([^\W_]++)__(?!\w)", r"\\_\\_\1\\_\\_"),
    ("__", r"(?<![\w/])__([^_\n]++)__(?!\w)", r"**\1**"),
    ("||", r"\|\|", r"\\|\\|"),
)


@dataclass(frozen=True, slots=True)
class Post:
    content: str
    buttons: tuple[Button, ...] = ()
    uploads: tuple[Upload, ...] = ()
    ping: Ping | None = None

    def body(self, flags: int = 0) -> Payload:
        """The payload for a send or an edit. Discord scans each edit for mentions and links, so both turn those off."""
        buttons = [
            {
                "type": 2,
                "style": _STYLES.get(button.action, 2),
                "label": clip(button.label, 80, utf16),
                "custom_id": f"{button.action}:{button.value}",
            }
            for button in self.buttons
        ]
        allowed = {"roles" if self.ping.role else "users": [self.ping.id]} if self.ping else {}
        rows = range(0, len(buttons), _BUTTONS_IN_A_ROW)
        return {
            "content": self.content,
            "allowed_mentions": {"parse": [], **allowed},
            "flags": _NO_PREVIEWS | flags,
            "components": [{"type": 1, "components": buttons[at : at + _BUTTONS_IN_A_ROW]} for at in rows],
            "attachments": [{"id": str(at), **_described(upload)} for at, upload in enumerate(self.uploads)],
        }


def _described(upload: Upload) -> Payload:
    alt = {"description": clip(upload.alt, 1024, utf16)} if isinstance(upload, Picture) else {}
    return {"filename": upload.name, **alt}


def final_posts(reply: Reply) -> list[Post]:
    """The posts of a final reply: the text with its footer, files and buttons, and then the trace."""
    return fit_reply(reply, _posts, _SIZE_LIMITS)[1]


def text_posts(reply: Reply) -> list[Post]:
    """Like `final_posts`, for when no file can be attached. It uses as many posts as the text needs."""
    return _posts(as_text(reply, _NOT_ATTACHED))


def _posts(reply: Reply) -> list[Post]:
    uploads = uploads_of(reply)
    footer = [*map(_source, reply.sources), *(_plain(line) for note in reply.notes for line in note.splitlines())]
    if reply.sources and not reply.cited:
        footer.insert(0, "Consulted:")
    text = _markdown(reply.text) + "\n\n" + "\n".join(f"-# {line}" for line in footer if line)
    if reply.ping:
        mention = f"<@&{reply.ping.id}>" if reply.ping.role else f"<@{reply.ping.id}>"
        text = f"{mention} {text}"
    parts = split(text, LIMIT, utf16)
    traces = split(_code(trace_lines(reply.trace)), LIMIT, utf16) if reply.trace else []
    *posts, last = map(Post, parts or ([_GAP] if uploads or not traces else [traces.pop(0)]))
    return [*posts, Post(last.content, reply.buttons, uploads, reply.ping), *map(Post, traces)]


def draft_post(reply: Reply) -> Post:
    """One post however long the text is, so that a draft is one call. A long text shows its latest part."""
    # A status may name an address, and links wait for the final answer.
    status = _plain(unlinked(clip(reply.status, 150)) or ("Writing…" if reply.text else "Thinking…"))
    steps = _code(trace_lines(reply.trace, 70)[-4:]) if reply.trace else ""
    footer = "\n".join(filter(None, [steps, f"-# {status}"]))
    parts = split(_markdown(reply.text[:_LONGEST_DRAFT]), max(LIMIT - utf16(footer) - 3, 100), utf16) or [""]
    ellipsis = "…" if len(parts) > 1 else ""
    return Post(f"{ellipsis}\n{parts[-1]}\n{footer}".strip(), reply.buttons)


def mark_heading(mark: Mark) -> str:
    """How a mark's line begins, by which it is found again."""
    return f"> ⚠️ **{_plain(mark.label)}**"


def mark_line(mark: Mark) -> str:
    line = f"{mark_heading(mark)} {_plain(unlinked(clip(mark.text, LONGEST_MARK, utf16)))}"
    linked = f"{line} {_source(replace(mark.source, number=0, credit=''))}" if mark.source else line
    return linked if utf16(linked) <= LIMIT else line


def without_notes(content: str, notes: Sequence[str]) -> str:
    """Take lines of small print out of a post's text. Discord refuses an empty post, so something always stays."""
    gone = {f"-# {_plain(note)}" for note in notes}
    if gone.isdisjoint(lines := content.split("\n")):
        return content
    return "\n".join(line for line in lines if line not in gone).rstrip() or _GAP


def echo(message: Message, about: str = "") -> Post:
    """A post that repeats a command's question, which Discord does not show. Someone else's message is only linked."""
    if about:
        return Post(f"About {about}")
    return Post(f"> {_plain(clip(message.text, 600, utf16)) or UNNAMED_THREAD}")


def thread_name(message: Message) -> str:
    """A thread's name, made from what the asker wrote or attached, never from someone else's message."""
    words = message.text or ("" if message.quoted or message.route else " ".join(f.name for f in message.attachments))
    name = clip(_unmentioned(words), 100, utf16)
    return name if any(character.isalnum() for character in name) else UNNAMED_THREAD


def _unmentioned(text: str) -> str:
    """Break up mentions. `allowed_mentions` already stops them from notifying; this stops them from looking real."""
    return _MENTION.sub(rf"\g<0>{_GAP}", text) if "@" in text else text


def _plain(text: str) -> str:
    return _unmentioned(escape(text))


def _code(lines: list[str], language: str = "") -> str:
    return f"```{language}\n" + re.sub("`(?=``)", f"`{_GAP}", "\n".join(lines)) + "\n```" if lines else ""


def _refenced(block: Block) -> str:
    """Rewrite a code block's fences for Discord.

    There only three backticks open code, any three close it, and a block that is left open is not shown as code.
    """
    if block.kind != "code" or (block.fence == "```" and block.text.count("```") == 2 and "```" not in block.code):
        return block.text
    language = block.language if block.language.isalnum() else ""
    return block.text.partition(block.fence)[0] + _code(block.code.splitlines(), language) + "\n"


def _without_indented_code(text: str) -> str:
    """Put fences around indented code, which Discord does not know.

    Otherwise its backticks could pair with later ones, and an unchecked address could leave its code span and become a
    link.
    """
    stretches = []
    for kind, lines in groupby(lines_of(text), lambda line: line.kind):
        stretch = "\n".join(line.text for line in lines)
        stretches.append(_code([dedent(stretch)]) if kind == "indented" else stretch)
    return "\n".join(stretches)


def _markdown(text: str) -> str:
    def adapt(prose: str) -> str:
        for sign, pattern, replacement in _DIALECT:
            if sign in prose:
                prose = re.sub(pattern, replacement, prose, flags=re.MULTILINE)
        return _unmentioned(prose)

    if "    " in text or "\t" in text:
        text = _without_indented_code(text)
    if "```" in text or "~~~" in text:
        text = "".join(map(_refenced, blocks(text)))
    return outside_code(tables_as_text(text), adapt).rstrip()


def _source(source: Source) -> str:
    number = f"[{source.number}] " if source.number else ""
    credit = f" · {_plain(clip(source.credit, 120))}" if source.credit else ""
    if not source.url:
        return number + (_plain(clip(source.title, 120).replace("://", f":{_GAP}//")) or "Source") + credit
    # Discord shows a backslash in a link's label as it is, and makes no link of a label that holds an address.
    words = re.sub(r"\w+://|[\\`*_~|<>]", " ", clip(source.title or source.url, 120))
    label = _unmentioned(clip(words.replace("[", "(").replace("]", ")"), 120)) or "Source"
    address = quote(source.url, safe="%/:?#@!$&'*+,;=~", errors="replace")
    link = f"[{label}](<{address}>)" if re.match(r"https?://", address) and len(address) < 1500 else label
    return number + link + credit
