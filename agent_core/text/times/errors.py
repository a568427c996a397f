"""The error raised when words cannot be read as a time."""


class ScheduleError(Exception):
    """The text tells the person why, or asks for what is missing."""
