"""Separates the `<think>` blocks that some models write into their text from the answer."""

import re
from typing import Literal

_NAMES = ("think", "thinking", "thought")
_OPENINGS = tuple(f"<{name}>" for name in _NAMES)
_CLOSINGS = tuple(f"</{name}>" for name in _NAMES)
_CLOSING = re.compile("|".join(_CLOSINGS))
_LONGEST = max(map(len, _CLOSINGS))


class ThinkFilter:
    """Splits streamed text into a leading block of thinking and the answer. Tags that the answer quotes survive.

    Some chat templates write the opening tag themselves, so that only the closing one arrives. The text before it
    has then been let through, and `retracted` is set. With `unopened`, such text is held back from the start.
    """

    def __init__(self, unopened: bool = False) -> None:
        self.thinking: list[str] = []
        self.answer: list[str] = []
        self.retracted = False
        self.unopened = False  # what this stream turned out to do
        self._expect_unopened = unopened
        self._state: Literal["start", "thinking", "unsure", "answer"] = "start"
        self._held = ""

    def feed(self, text: str, last: bool = False) -> str:
        """The part of the answer that is newly known."""
        text, self._held = self._held + text, ""
        if self._state == "start":
            text = self._start(text.lstrip(), last)
        if self._state == "thinking":
            text = self._skip_thinking(text, last)
        elif self._state == "unsure":
            text = self._watch(text, last)
        if self._state == "unsure" and self._expect_unopened:
            return "".join(self.answer) if last else ""
        if self._state == "answer" and (text := text if self.answer else text.lstrip()):
            self.answer.append(text)
        return text

    def _start(self, text: str, last: bool) -> str:
        if text.startswith(_OPENINGS):
            self._state = "thinking"
            return text.partition(">")[2]
        if not last and any(tag.startswith(text) for tag in _OPENINGS):
            self._held = text
            return ""
        self._state = "unsure"
        return text

    def _skip_thinking(self, text: str, last: bool) -> str:
        if closing := _CLOSING.search(text):
            self.thinking.append(text[: closing.start()])
            self._state = "answer"
            return text[closing.end() :]
        self.thinking.append(text if last else self._hold_tag(text))
        return ""

    def _watch(self, text: str, last: bool) -> str:
        if "<" in text:
            text = text if last else self._hold_tag(text)
            if closing := _CLOSING.search(text):
                before, after = "".join(self.answer) + text[: closing.start()], text[closing.end() :] + self._held
                text, self._held, self._state = text + self._held, "", "answer"
                if _quoted(before, after):
                    if self._expect_unopened:
                        text, self.answer = "".join(self.answer) + text, []
                    return text
                self.retracted = bool(self.answer) and not self._expect_unopened
                self.thinking, self.answer, self.unopened = [before], [], True
                return after
        if text:
            self.answer.append(text)
        return text

    def _hold_tag(self, text: str) -> str:
        """Hold back an ending that is, or may become, a closing tag."""
        start = text.rfind("<", -_LONGEST)
        if start >= 0 and any(tag.startswith(text[start:]) for tag in _CLOSINGS):
            text, self._held = text[:start], text[start:]
        return text


def _quoted(before: str, after: str) -> bool:
    """Whether a closing tag is being talked about: it is in code, in mid-sentence, or its opening was shown."""
    in_sentence = before.endswith((" ", '"', "'", "(", "“", "*")) and not after.startswith("\n")
    return in_sentence or before.count("`") % 2 == 1 or any(tag in before for tag in _OPENINGS)
