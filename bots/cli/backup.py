"""`footnote export` and `footnote import`."""

import asyncio
import signal
from pathlib import Path
from typing import Annotated

import typer


def export(file: Annotated[Path, typer.Argument(help="The backup to write.")]) -> None:
    """Back up the store to a file that only you can read. The library is not included."""
    from agent_core.settings import load_settings
    from agent_core.store.backup import export_backup

    # As Ctrl-C, which asyncio turns into a cancellation, so that the unfinished file is removed.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    tally = asyncio.run(export_backup(load_settings(), file.expanduser()))
    print(f"Exported to {file}. Records: {tally.records:,}. Waiting messages: {tally.messages:,}.")


def restore(file: Annotated[Path, typer.Argument(help="A file that `footnote export` wrote.")]) -> None:
    """Add a backup to the store, keeping what is already there."""
    from agent_core.settings import load_settings
    from agent_core.settings.disk_check import require_lasting_store
    from agent_core.store.backup import import_backup

    settings = load_settings()
    require_lasting_store(settings)
    tally = asyncio.run(import_backup(settings, file.expanduser()))
    print(f"Imported from {file}. New records: {tally.records:,}. New waiting messages: {tally.messages:,}.")
