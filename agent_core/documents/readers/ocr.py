"""Reads scanned pages and images by OCR, if the `ocr` extra is installed.

A reader leaves a placeholder for each: a passage with a not-read marker as its text, and the picture as its `scan`.
`with_scans_read` then fills them in, in processes of its own, since OCR takes seconds and a gigabyte for each page.
"""

import asyncio
import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec

from agent_core.documents.readers import markers
from agent_core.documents.readers.document import Document, Illegible, Passage, Unfinished, Unreadable
from agent_core.documents.readers.images import opened
from agent_core.documents.readers.layout import page_passages
from agent_core.documents.readers.layout.spans import text_of
from agent_core.offload import Overrun, Processes

MOST_PAGES = 50  # of one file
OCR_SECONDS = 600  # for one file, unless the caller has less time
NEEDS_EXTRA = "Reading scans and images needs an extra: pip install 'footnote-bot[ocr]'"

_PAGE_SECONDS = 60
LONGEST_OCR_SECONDS = (MOST_PAGES + 1) * _PAGE_SECONDS  # enough for any file, even if every page takes all its time
_LATE = "OCR ran out of time"
_MOST_LISTED = 10

_recognisers = Processes(2, 2000)  # each page is one job, and one asker gets one process, so nobody holds up another


class OcrUnfinished(Unfinished):
    """OCR lacked the time or memory to read a scan."""


def is_installed() -> bool:
    """Whether the `ocr` extra is installed, with the runtime that it needs."""
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def read_image(data: bytes) -> Document:
    """A placeholder for the image, or one for each page of a TIFF, which is what scanners and faxes write."""
    if not is_installed():
        raise Unreadable(f"The file is an image. {NEEDS_EXTRA}")
    with opened(data) as image:
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        if count == 1:
            return Document("", (Passage(markers.not_read("image"), scan=data),))
        pages = [Passage(markers.not_read("scanned page"), f"page {at + 1}") for at in range(count)]
        for at, page in enumerate(pages[:MOST_PAGES]):
            image.seek(at)
            image.save(file := io.BytesIO(), "tiff")
            pages[at] = replace(page, scan=file.getvalue())
    rest = [page.place for page in pages[MOST_PAGES:]]
    return Document("", tuple(pages), (left_out(rest),) if rest else ())


async def with_scans_read(document: Document, seconds: float = OCR_SECONDS) -> Document:
    """Fill in the placeholders. Any that cannot be read keep their marker, and a note says why.

    Those for which time ran out also keep their scan, so a second call goes on where this one stopped.
    If that leaves no text at all, it raises `Unreadable`, which is `OcrUnfinished` if another try may succeed.
    """
    passages = document.passages
    if not (scans := [at for at, passage in enumerate(passages) if passage.scan]):
        return document
    read: dict[int, list[Passage]] = {}
    faults = dict.fromkeys(scans[MOST_PAGES:], Unreadable(f"OCR reads {MOST_PAGES} pages of a file at most"))
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for at in scans[:MOST_PAGES]:
                known = [each.text for each in passages[at + 1 : at + 2] if each.place == passages[at].place]
                try:
                    read[at] = await _recognisers.run(_PAGE_SECONDS, _recognise, passages[at], "".join(known))
                except Overrun as overrun:
                    faults[at] = OcrUnfinished(f"OCR {overrun}")
                except Unreadable as fault:
                    faults[at] = fault
    read |= {at: [replace(passages[at], scan=b"")] for at in faults}
    faults = {at: faults.get(at) or OcrUnfinished(_LATE) for at in scans if at in faults or at not in read}
    unfinished = [fault for fault in faults.values() if isinstance(fault, Unfinished)]
    filled = [new for at, old in enumerate(passages) for new in read.get(at, [old])]
    if faults and all(map(is_placeholder, filled)):
        cause = unfinished[0] if unfinished else faults[min(faults)]
        raise type(cause)(f"The file is {'an image' if document.kind == 'image' else 'a scan'}, and {cause}.")
    places: dict[str, list[str]] = {}  # by why they were not read
    for at, why in faults.items():
        places.setdefault(str(why), []).append(passages[at].place)
    notes = [*(note for note in document.notes if _LATE not in note), *(_note(places[why], why) for why in places)]
    return replace(document, passages=tuple(filled), notes=tuple(notes), is_unfinished=bool(unfinished))


def _recognise(placeholder: Passage, known: str) -> list[Passage]:
    """Runs in the OCR process. `known` is the page's real text, such as its number, which is not given twice."""
    from agent_core.documents.readers.recognition import lines_in

    try:
        lines = lines_in(placeholder.scan)
    except (MemoryError, ImportError):
        raise
    except Exception:  # a damaged picture makes these libraries raise errors of every kind
        raise Unreadable("OCR failed on it") from None
    if not (lines := [line for line in lines if text_of(line) not in known.splitlines()]):
        raise Illegible("OCR found no text that it can read")
    return marked(page_passages(lines, (), placeholder.place, placeholder.anchor))


def marked(passages: Iterable[Passage]) -> list[Passage]:
    return [replace(passage, text=f"{markers.OCR}\n{passage.text}") for passage in passages]


def is_placeholder(passage: Passage) -> bool:
    return any(passage.text == markers.not_read(thing) for thing in markers.things_not_read(passage.text))


def left_out(places: Sequence[str]) -> str:
    """The note on scanned pages that a reader does not pass on to OCR."""
    if is_installed():
        return _note(places, f"OCR reads {MOST_PAGES} pages of a file at most")
    return f"The scan of {listed(places)} was not read. {NEEDS_EXTRA}"


def _note(places: Sequence[str], why: str) -> str:
    return f"The scan of {listed(places)} was not read, because {why}."


def listed(places: Sequence[str]) -> str:
    """Such as "pages 2, 3, 7"."""
    shown, more = [place or "an image" for place in places[:_MOST_LISTED]], len(places) - _MOST_LISTED
    if len(shown) > 1 and all(place.startswith("page ") for place in shown):
        shown = [shown[0].replace("page", "pages"), *(place.removeprefix("page ") for place in shown[1:])]
    return ", ".join(shown) + (f" and {more} more" if more > 0 else "")
