"""The kind of a cached file.

`kind_of` is often the first job of a new process. It stands apart from `extraction`, which takes longer to import
and which a large table never needs.
"""

from pathlib import Path

from agent_core.documents.readers import identify

TABLES = ("workbook", "delimited")


def kind_of(path: Path, name: str) -> str:
    return identify(name, path.read_bytes())[0]
