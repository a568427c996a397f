"""The Discord adapter."""

from bots.discord.checks import invite_link
from bots.discord.platform import Discord

__all__ = ["Discord", "invite_link"]
