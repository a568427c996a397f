"""Footnote's settings, which are read once from the environment and `.env`."""

from agent_core.settings.fields import Settings
from agent_core.settings.loader import SetupError, load_settings

__all__ = ["Settings", "SetupError", "load_settings"]
