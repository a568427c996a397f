"""DuckDB, on one working thread and within a limit of memory, with nothing to download."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(spill: Path | None = None) -> "DuckDBPyConnection":
    """With no folder to `spill` into, work that outgrows the limit fails."""
    import duckdb

    settings: dict[str, str | bool | int | float | list[str]] = {
        "threads": 1,
        "async_threads": 1,  # or four for each core, whose stacks alone would pass the process's limit on memory
        "memory_limit": "256MB" if spill else "400MB",
        "temp_directory": str(spill or ""),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    return duckdb.connect(config=settings)
