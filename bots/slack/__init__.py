"""The Slack adapter."""

from bots.slack.manifest import create_app_link
from bots.slack.platform import Slack

__all__ = ["Slack", "create_app_link"]
