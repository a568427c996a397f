"""Shows progress on stderr: a bar that updates in a terminal, or a line for every 10% in a log."""

import sys


def print_status(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def format_size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


class ProgressBar:
    def __init__(self, label: str, total: int) -> None:
        self._label, self._total = label, total
        self._live = sys.stderr.isatty()
        self._shown = -1

    def show(self, done: int) -> None:
        percent = 100 * done // self._total
        mark = percent if self._live else percent // 10
        if mark == self._shown:
            return
        self._shown = mark
        line = f"{self._label}: {percent}% of {format_size(self._total)}"
        if self._live:
            bar = "#" * (percent // 5)
            print(f"\r[{bar:20}] {line}", end="\n" if percent == 100 else "", file=sys.stderr, flush=True)
        else:
            print_status(line)
