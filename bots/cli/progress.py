"""Shows progress on stderr: one line that updates in a terminal, or an occasional line in a log."""

import shutil
import sys
import time

from bots.printable import printable

_WIDTH = 20
_LOG_SECONDS = 5


def aside(text: str) -> None:
    """Print a line on stderr in place of the progress bar. With no text, only clear the bar."""
    clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(clear_line + printable(text), end="\n" if text else "", file=sys.stderr, flush=True)


class ProgressBar:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._label, self._next_at = "", 0.0

    def show(self, label: str, done: int, total: int) -> None:
        """Show the progress. A `total` of 0 means that the total is unknown."""
        if label == self._label and (time.monotonic() < self._next_at or not (total or done)):
            return
        self._label, self._next_at = label, time.monotonic() + (0.1 if self._live else _LOG_SECONDS)
        line = f"{label}: {done:,}" if done else f"{label}…"
        if total:
            line = f"[{'#' * (_WIDTH * done // total):{_WIDTH}}] {label}: {done:,} of {total:,}"
        if self._live:
            fitted = printable(line)[: shutil.get_terminal_size().columns - 1]
            print(f"\r\x1b[K{fitted}", end="", file=sys.stderr, flush=True)
        else:
            aside(line)
