"""What a tool gives back."""

from dataclasses import dataclass

from agent_core.conversation import Picture, Source


class ToolError(Exception):
    """A failure whose text the model may read. Say what went wrong, and what to try next."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    """The model reads each source as `[n] title: text`, then `text`."""

    text: str = ""
    sources: tuple[Source, ...] = ()
    pictures: tuple[Picture, ...] = ()
    failed: bool = False

    def render(self) -> str:
        parts = [f"[{source.number}] {source.title}: {source.text}" for source in self.sources]
        return "\n".join([*parts, self.text]).strip()
