"""`Screen` prints to the terminal: finished replies, which stay, and below them the draft, which is redrawn."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.segment import Segment, SegmentLines, Segments
from rich.style import Style
from rich.text import Text

from agent_core.conversation import File, Picture, Reply, TraceStep
from bots.markdown import trace_lines
from bots.markdown.size_limits import Upload, file_name
from bots.printable import printable
from bots.terminal import render

_LONGEST_DRAFT = 8000  # more than a screenful, and quick to lay out at each redraw


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # Rich would raise SystemExit here, in the middle of a turn.
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def save(upload: Upload) -> Path:
    """Write a picture or a file to a new private file in the folder for temporary files."""
    with tempfile.NamedTemporaryFile(prefix="footnote-", suffix=f"-{file_name(upload.name)}", delete=False) as file:
        file.write(upload.data)
    return Path(file.name)


class Screen:
    """On a terminal the output is styled. In a pipe or a file it is plain Markdown, unwrapped and without drafts."""

    def __init__(self, console: Console | None = None, *, stderr: bool = False, traces: bool = True) -> None:
        self.console = console or _Console(stderr=stderr)
        self.redraw: Callable[[], None] = lambda: None
        self._traces = traces
        self._drafts: dict[str, Reply] = {}

    @property
    def closed(self) -> bool:
        """Whether the reader has closed the pipe, as `head` does."""
        return self.console.quiet

    def say(self, text: str, style: str = "") -> None:
        """Write plain text. The terminal wraps it, so that an address stays in one piece."""
        segments = [Segment(printable(text), Style.parse(style or "none")), Segment.line()]
        self.console.print(Segments(segments), crop=False)

    def markdown(self, text: str) -> None:
        if self.console.is_terminal:
            self.console.print(render.markdown(text))
        else:
            self.say(text)

    def trace(self, steps: Sequence[TraceStep]) -> None:
        if self._traces:
            for line in trace_lines(steps):
                self.say(line, "dim")

    def pictures(self, pictures: Iterable[Picture]) -> list[Path]:
        return [path for picture in pictures if (path := self._saved("picture", picture, picture.alt))]

    def files(self, files: Iterable[File]) -> list[Path]:
        return [path for file in files if (path := self._saved("file", file))]

    def _saved(self, noun: str, upload: Upload, alt: str = "") -> Path | None:
        try:
            path = save(upload)
        except OSError as error:
            self.say(f"The {noun} {upload.name} could not be saved: {error.strerror}.", "dim")
            return None
        self.say(f"{noun.title()}: {path} {alt}".strip(), "dim")
        return path

    def reply(self, reply: Reply) -> None:
        """Write a finished reply, all but its trace."""
        self.markdown(reply.text)
        for line in render.small_print(reply):
            self.say(line, "dim")
        self.pictures(reply.pictures)
        self.files(reply.files)
        if hint := render.hint(reply.buttons):
            self.say(hint, "bold")

    def draft(self, key: str, reply: Reply | None) -> None:
        if reply:
            self._drafts[key] = reply
        else:
            self._drafts.pop(key, None)
        self.redraw()

    def drawing(self) -> Group:
        """As much of the draft's end as fits, and the status line."""
        if not (draft := next(iter(self._drafts.values()), None)):
            return Group()
        lines = (
            self.console.render_lines(render.markdown(draft.text[-_LONGEST_DRAFT:]), pad=False) if draft.text else []
        )
        doing = " ".join(printable(draft.status).split()) or ("Writing" if lines else "Thinking")
        status = Text(f"{doing.rstrip('.…')}… (Ctrl-C stops)", "dim italic", no_wrap=True, overflow="ellipsis")
        return Group(SegmentLines(lines[-max(self.console.height - 4, 1) :], new_lines=True), status)

    @contextmanager
    def live(self) -> Iterator[None]:
        """Keep redrawing the draft while there is no prompt. A prompt draws the draft itself."""
        if not self.console.is_terminal:
            yield
            return
        earlier = self.redraw
        with Live(get_renderable=self.drawing, console=self.console, transient=True, auto_refresh=False) as live:
            self.redraw = live.refresh
            try:
                yield
            finally:
                self.redraw = earlier
