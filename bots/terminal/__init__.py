"""The terminal: a platform with one person on it."""

from bots.terminal.platform import Terminal
from bots.terminal.screen import Screen

__all__ = ["Screen", "Terminal"]
