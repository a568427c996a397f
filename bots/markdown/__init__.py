"""Markdown helpers that the adapters share: splitting, escaping, tables and traces."""

from bots.markdown.blocks import Block, blocks, outside_code
from bots.markdown.plain import Measure, clip, escape, unlinked, utf16
from bots.markdown.splitting import split
from bots.markdown.tables import tables_as_text
from bots.markdown.traces import trace_lines

__all__ = [
    "Block",
    "Measure",
    "blocks",
    "clip",
    "escape",
    "outside_code",
    "split",
    "tables_as_text",
    "trace_lines",
    "unlinked",
    "utf16",
]
