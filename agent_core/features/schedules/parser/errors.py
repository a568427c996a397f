"""The two kinds of `ScheduleError` that are not put to the asker as a question."""

from agent_core.text.times.errors import ScheduleError


class Unsupported(ScheduleError):
    """No answer could mend the request, so it is refused and not asked about."""


class Unplaced(ScheduleError):
    """The grammar could not place every word, though a model may. `certain` says that it is no ordinary question."""

    def __init__(self, text: str, *, certain: bool = False) -> None:
        super().__init__(text)
        self.certain = certain
