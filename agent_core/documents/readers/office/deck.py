"""What the readers of presentations share: a slide, and the passages that cite it."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from agent_core.documents.readers import markers
from agent_core.documents.readers.document import Document, Passage
from agent_core.documents.readers.office.blocks import Block, Paragraph, flattened, to_passages


@dataclass(frozen=True, slots=True)
class Slide:
    blocks: Sequence[Block]  # its shapes' content, and then its comments
    notes: Sequence[Block]
    is_hidden: bool
    design: Sequence[str] = ()  # the texts that its master and layout put on it


MISSING_SLIDE = Slide([Paragraph(markers.not_read("slide"))], [], is_hidden=False)


def with_footer(blocks: Sequence[Block], footer: Iterable[str]) -> list[Block]:
    """Add the texts of a footer that is kept apart from the slide, unless a shape on the slide has them too."""
    shown = {flattened([block]) for block in blocks}
    return [*blocks, *(Paragraph(text) for text in footer if " ".join(text.split()) not in shown)]


def deck(slides: Iterable[Slide], title: str, date: datetime.date | None = None) -> Document:
    """A text of the design stands once, with the first slide that shows it."""
    passages, told = list[Passage](), set[str]()
    for number, slide in enumerate(slides, 1):
        new = [text for text in dict.fromkeys(slide.design) if text not in told and any(map(str.isalnum, text))]
        told.update(() if slide.is_hidden else new)
        repeated = [Paragraph(f"On every slide of this design: {text}") for text in new]
        passages += _passages(replace(slide, blocks=[*slide.blocks, *repeated]), f"slide {number}")
    return Document(title.strip(), tuple(passages), date=date)


def _passages(slide: Slide, place: str) -> Iterator[Passage]:
    notes = "\n".join(passage.text for passage in to_passages(slide.notes))
    blocks = [*_without_repeated_markers(slide.blocks), Paragraph(notes and f"Speaker's notes: {notes}")]
    for passage in to_passages(blocks, place):
        yield (replace(passage, text=markers.labelled("hidden slide", passage.text)) if slide.is_hidden else passage)


def _without_repeated_markers(blocks: Iterable[Block]) -> Iterator[Block]:
    """A slide with twenty icons says once that an image was not read."""
    seen: set[str] = set()
    for block in blocks:
        if isinstance(block, Paragraph) and block.text.startswith("[") and markers.things_not_read(block.text):
            if block.text in seen:
                continue
            seen.add(block.text)
        yield block
