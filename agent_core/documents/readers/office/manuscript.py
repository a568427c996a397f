"""What the readers of word processors' formats share: paragraphs, footnotes, margins and tracked changes."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from agent_core.documents.readers import markers
from agent_core.documents.readers.document import Document
from agent_core.documents.readers.office.blocks import Block, Paragraph, flattened, to_passages, with_look
from agent_core.documents.readers.office.list_labels import BULLET, numeral, with_label
from agent_core.documents.readers.office.spans import DELETED, Look, Span, aside, marked
from agent_core.text.passages import shorten

_TYPED_HEADING = re.compile(r"(?:[A-Z]|[IVX]+|\d+(?:\.\d+)*)[.)]\s+[^a-z]*[A-Z]{3}[^a-z]*")  # "A. PURPOSE"
_LOWEST_LEVEL = 9
_LONGEST_HEADING = 200


@dataclass(slots=True)
class Manuscript:
    """Collects what stands apart from a document's body while that is read."""

    accept_changes: bool = False  # read tracked changes as if they were accepted, instead of marking them
    headers: list[Block] = field(default_factory=list)
    footers: list[Block] = field(default_factory=list)
    _footnotes: list[Block] = field(default_factory=list)
    _endnotes: list[Block] = field(default_factory=list)
    _counts: dict[bool, int] = field(default_factory=dict)

    def paragraph(self, spans: Sequence[Span], label: str = "", depth: int = 0, level: int = 0) -> list[Block]:
        """`label` and `depth` are those of a list's item, and `level` is that of a heading."""
        if self.accept_changes:
            spans = [replace(s, look=replace(s.look, change="")) for s in spans if s.look.change != DELETED]
        if not (text := marked(spans)):
            return [] if label in ("", BULLET) else [Paragraph(label)]  # a table's rows may be numbered so
        if level or _TYPED_HEADING.fullmatch(f"{label} {text}".strip()):
            name = marked([replace(s, look=replace(s.look, address="")) for s in spans if not s.is_aside])
            if 0 < len(name) <= _LONGEST_HEADING:
                addresses = dict.fromkeys(markers.link(name, s.look.address).removeprefix(name) for s in spans)
                rest = marked([*map(Span, addresses), *(span for span in spans if span.is_aside)])
                return [Paragraph(with_label(name, label, 0), level or _LOWEST_LEVEL), Paragraph(rest)]
        return [Paragraph(with_label(text, label, depth))]

    def attached(self, blocks: Sequence[Block], look: Look) -> list[Block]:
        """The content of a text box, chart or note, which is hidden or deleted with the text that it is tied to."""
        if self.accept_changes and look.change == DELETED:
            return []
        is_marked = self.accept_changes or flattened(blocks).startswith(f"[{look.change}: ")
        return with_look(blocks, replace(look, change="") if is_marked else look)

    def note(self, blocks: Sequence[Block], look: Look, *, is_endnote: bool, label: str = "") -> Span:
        """Keep a footnote or endnote, and return the reference to it. Unless it has a label, it gets the next."""
        if not label:
            count = self._counts[is_endnote] = self._counts.get(is_endnote, 0) + 1
            label = numeral(count, "i" if is_endnote else "1")
        reference = markers.footnote(label)
        if text := flattened(self.attached(blocks, look)):
            text = text if label.isalnum() else text.removeprefix(label).strip()  # a note repeats a mark such as †
            (self._endnotes if is_endnote else self._footnotes).append(Paragraph(f"{reference.strip()} {text}"))
        return aside(reference, look)

    def document(self, body: Sequence[Block], title: str, date: datetime.date | None = None) -> Document:
        passages = (
            *to_passages(body),
            *to_passages(self._footnotes, "Footnotes"),
            *to_passages(self._endnotes, "Endnotes"),
            *to_passages(_margin(self.headers), "Page header"),
            *to_passages(_margin(self.footers), "Page footer"),
        )
        headings = (" ".join(each.text.split()) for each in body if isinstance(each, Paragraph) and each.level)
        return Document(title.strip() or shorten(next(headings, ""), 120), passages, date=date)


def _margin(blocks: Sequence[Block]) -> list[Block]:
    """Each different line of a header or footer, once. A picture there is taken for a logo."""
    distinct: dict[str, Block] = {}
    for block in blocks:
        if isinstance(block, Paragraph):
            block = Paragraph(block.text.replace(markers.not_read("image"), "").strip())
        distinct.setdefault(flattened([block]), block)
    return [*distinct.values()]
