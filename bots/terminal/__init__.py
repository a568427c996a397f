"""The terminal adapter, which `footnote chat` and `footnote ask` use."""

from bots.terminal.platform import Terminal
from bots.terminal.screen import Screen

__all__ = ["Screen", "Terminal"]
