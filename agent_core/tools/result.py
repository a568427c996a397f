"""What a tool gives back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic_core import to_json

from agent_core.conversation import File, Picture, Source
from agent_core.text.passages import shorten

_TITLE_CHARS = 120
_ADDRESS_CHARS = 200
_LEAST_CHARS = 40  # a source with less room than this is not worth listing


class ToolError(Exception):
    """A failure whose text the model may read. Say what went wrong, and what to try next.

    `fix` is for the operator alone: it is logged, and `footnote doctor` shows it.
    """

    def __init__(self, text: str, fix: str = "") -> None:
        super().__init__(text)
        self.fix = fix


@dataclass(frozen=True, slots=True)
class ToolResult:
    """The model reads each source as `[n] title: text <address>`, then `text`."""

    text: str = ""
    sources: tuple[Source, ...] = ()
    pictures: tuple[Picture, ...] = ()
    failed: bool = False
    files: tuple[File, ...] = ()
    # A model's notes on the sources. They are shown in place of the sources, but are not evidence for a claim. In them,
    # [1] means the first source.
    digest: str = ""
    # What is left out before the source with this index, or after the last. Like `text`, it is not evidence.
    gaps: Mapping[int, str] = field(default_factory=dict)
    is_measured: bool = False  # the tool has fitted it to the model's window, so it is not cut to the usual budget

    @classmethod
    def of(cls, value: object) -> "ToolResult":
        """Whatever a tool's function returned, as a result."""
        if isinstance(value, ToolResult):
            return value
        if value is None or isinstance(value, str):
            return cls("Done." if value is None else value.strip() or "The result is empty.")
        parts = value if isinstance(value, list | tuple) else [value]
        sources = tuple(part for part in parts if isinstance(part, Source))
        pictures = tuple(part for part in parts if isinstance(part, Picture))
        if not sources and not pictures:
            return cls(to_json(value, fallback=str).decode())
        notes = [cls.of(part).text for part in parts if not isinstance(part, Source | Picture | None)]
        notes += [f"A picture is attached to your answer: {picture.alt or picture.name}" for picture in pictures]
        return cls("\n".join(notes), sources, pictures)

    def render(self, *, addresses: bool = False) -> str:
        """Return the text that the model reads.

        URLs do not count towards the budget, so no tool need allow for them.
        """
        parts = [
            f"[{source.number}] {source.title}: {source.text_with_context}"
            + (f" <{shown_address(source.url)}>" if addresses and source.url else "")
            for source in self.sources
        ]
        for at in sorted(self.gaps, reverse=True):
            parts.insert(at, self.gaps[at])
        return "\n".join([*([self.digest] if self.digest else parts), self.text]).strip()

    def numbered(self, numbers: Sequence[int]) -> "ToolResult":
        """Return a copy whose sources have these numbers, with the markers in `digest` changed to match."""
        sources = tuple(replace(source, number=number) for source, number in zip(self.sources, numbers, strict=True))
        markers = {f"[{place}]": f"[{number}]" for place, number in enumerate(numbers, 1)}
        digest = re.sub(r"\[\d+\]", lambda marker: markers.get(marker[0], ""), self.digest)
        return replace(self, sources=sources, digest=digest)

    def redacted(self, redact: Callable[[str], str]) -> "ToolResult":
        sources = tuple(
            replace(
                s,
                title=redact(s.title),
                url=redact(s.url),
                text=redact(s.text),
                credit=redact(s.credit),
                context=s.context and redact(s.context),
            )
            for s in self.sources
        )
        pictures = tuple(replace(p, name=redact(p.name), alt=redact(p.alt)) for p in self.pictures)
        gaps = {at: redact(gap) for at, gap in self.gaps.items()}
        text, digest = redact(self.text), redact(self.digest)
        return replace(self, text=text, sources=sources, pictures=pictures, digest=digest, gaps=gaps)

    def capped(self, budget: int) -> "ToolResult":
        """A result that renders within `budget`. The longest texts are cut first, and the last sources dropped."""
        if self.is_measured or len(self.render()) <= budget:
            return self
        if self.digest:
            return replace(self, digest=shorten(self.digest, budget - len(self.text) - 1))
        sources: list[Source] = []
        room = budget
        for source in self.sources:
            title = shorten(source.title, _TITLE_CHARS)
            uncut = heading_size(title) + len(source.text_with_context) - len(source.text)
            if room - uncut < _LEAST_CHARS * (len(sources) + 2):
                break
            room -= uncut
            sources.append(replace(source, title=title))
        share = _fair_share([len(self.text), *(len(source.text) for source in sources)], room)
        cut = tuple(replace(source, text=shorten(source.text, share)) for source in sources)
        return replace(self, text=shorten(self.text, share), sources=cut)


def heading_size(title: str) -> int:
    """The characters that a source costs before its text."""
    return len(f"[99] {title}: \n")


def shown_address(url: str) -> str:
    """Return a URL as the model sees it, cut if it is long. A tool that opens URLs must accept this form too."""
    return url if len(url) <= _ADDRESS_CHARS else f"{url[:_ADDRESS_CHARS]}…"


def _fair_share(lengths: list[int], room: int) -> int:
    """The greatest length to which all can be cut so that they fit."""
    for index, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - index)):
            return share
        room -= length
    return max(lengths)
