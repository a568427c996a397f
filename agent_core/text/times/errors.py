"""The error raised when words cannot be read as a time."""


class ScheduleError(Exception):
    """Words could not be read as a time. The message tells the person why, or asks for what is missing."""
