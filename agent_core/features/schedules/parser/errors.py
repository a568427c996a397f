"""Why a request does not become a schedule. A time that cannot be read raises `UnreadableTime` instead."""

from agent_core.conversation.refusals import RequestRefused


class ScheduleError(RequestRefused):
    """A schedule cannot be made. Unless it is one of the two kinds below, it is put to the asker as a question."""


class Unsupported(ScheduleError):
    """The request asks for something that schedules cannot do. No answer would fix it, so it is refused."""


class Unplaced(ScheduleError):
    """The grammar could not account for every time word, but a model may be able to.

    `certain` means that the message is surely a schedule request, and not an ordinary question.
    """

    def __init__(self, text: str, *, certain: bool = False) -> None:
        super().__init__(text)
        self.certain = certain
