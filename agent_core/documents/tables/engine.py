"""Opens DuckDB with one worker thread, a memory limit, and no downloading of extensions."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(spill: Path | None = None) -> "DuckDBPyConnection":
    """Open an in-memory database. Without a `spill` folder, work that outgrows the memory limit fails."""
    import duckdb

    settings: dict[str, str | bool | int | float | list[str]] = {
        "threads": 1,
        "async_threads": 1,  # the default is four per core, whose stacks alone exceed the process's memory limit
        "memory_limit": "256MB" if spill else "400MB",
        "temp_directory": str(spill or ""),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    return duckdb.connect(config=settings)
