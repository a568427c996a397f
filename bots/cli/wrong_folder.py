"""Notices a command that may have been run outside the folder that holds `.env`."""

from pathlib import Path

from agent_core.settings import Settings
from bots.cli.progress import aside


def warn_if_unconfigured(settings: Settings) -> None:
    """Call this first. Any later advice, such as to install or set something up, misleads in the wrong folder."""
    if not (settings.platforms or settings.uses_openai or settings.uses_claude or Path(".env").is_file()):
        aside("This folder has no .env file. If you have already set Footnote up, run the command in that folder.")
