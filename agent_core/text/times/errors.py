"""The error raised when words cannot be read as a time."""

from agent_core.conversation.refusals import RequestRefused


class UnreadableTime(RequestRefused):
    """Words could not be read as a time, a date or a time zone."""
