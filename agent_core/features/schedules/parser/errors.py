"""The two kinds of `ScheduleError` that are not put to the asker as a question."""

from agent_core.text.times.errors import ScheduleError


class Unsupported(ScheduleError):
    """The request asks for something that schedules cannot do. No answer would fix it, so it is refused."""


class Unplaced(ScheduleError):
    """The grammar could not account for every time word, but a model may be able to.

    `certain` means that the message is surely a schedule request, and not an ordinary question.
    """

    def __init__(self, text: str, *, certain: bool = False) -> None:
        super().__init__(text)
        self.certain = certain
