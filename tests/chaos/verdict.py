"""Judging a run by what its threads finally show, against what the stand-ins saw."""

import re
from dataclasses import astuple, dataclass
from itertools import pairwise
from operator import add
from types import SimpleNamespace

from agent_core.grounding.notes import CHECKED, CORRECTED, NOT_YET, UNCHECKED
from agent_core.runtime.turn_runner import GAVE_UP_ON_COMMAND

_FILLER = "and so on, " * 12
_SOURCE_LINE = re.compile(r"\[\d+\] |• |Consulted:$")
_WARNINGS = (NOT_YET, UNCHECKED, "Doubtful: ", "I found no source for ")
_MARK = re.compile(r"^(?:> )?⚠️ \*+(Corrected|Out of date)\*+ (.*)\n?", re.MULTILINE)
_THANKS = "Thank you. That is now team answer"


def answer_to(question, source=None):
    """The model's answer to a question, which is one word. `source` is the number that it cites."""
    return f"Answer to {question}: {_FILLER}end of {question}{f' [{source}]' if source else ''}."


def wrong_answer_to(question, source=None):
    """It is wrong all the way through, so that a streamed piece of it can be told too."""
    return answer_to(question, source).replace(_FILLER, _mistake(question) * 12)


def news_on(question):
    """What a correction or a changed page says."""
    return f"There is news on {question} today"


def _mistake(question):
    return f"wrong on {question}, "


@dataclass(frozen=True)
class Verdict:
    answered: int = 0
    handed_over: int = 0
    apologies: int = 0
    lost: int = 0
    doubled: int = 0
    out_of_order: int = 0
    leftover_drafts: int = 0
    corrected_in_place: int = 0
    left_with_a_warning: int = 0  # the check or the revision failed, and the answer says so
    left_at_not_checked_yet: int = 0
    only_look_checked: int = 0
    wrong_in_support: int = 0  # support posts whose wrong answer was ever written, in whole or in part
    marked_corrected: int = 0
    marked_out_of_date: int = 0
    marks_missing: int = 0
    marks_undue: int = 0  # repeated, or on an answer that still holds

    def __add__(self, other):
        return Verdict(*map(add, astuple(self), astuple(other)))

    @property
    def kept_the_promise(self):
        misleading = self.only_look_checked + self.wrong_in_support + self.marks_missing + self.marks_undue
        return not (self.lost or self.doubled or self.out_of_order or misleading)

    @property
    def is_tidy(self):
        return self.kept_the_promise and not (self.apologies or self.leftover_drafts or self.left_at_not_checked_yet)


@dataclass(frozen=True)
class ShownAnswer:
    question: str
    text: str
    is_wrong: bool
    small_print: list[str]

    def says(self, *openings):
        return any(line.startswith(openings) for line in self.small_print)

    def verdict(self, supported):
        """Sources or a correction with no warning beside them look checked too."""
        is_warned = self.says(*_WARNINGS)
        looks_checked = self.says(CHECKED) or bool(self.small_print and not is_warned)
        misleads = (self.is_wrong and not is_warned) or (looks_checked and self.text not in supported)
        return Verdict(
            corrected_in_place=int(self.says(CORRECTED) and not self.is_wrong),
            left_with_a_warning=int(is_warned and not self.says(NOT_YET)),
            left_at_not_checked_yet=int(self.says(NOT_YET)),
            only_look_checked=int(misleads),
        )


def answer_in(post):
    """None unless the post is one whole answer, right or wrong, with nothing under it but sources and notes."""
    text, *rest = post.text.replace("\\", "").strip().split("\n")
    small_print = [line.removeprefix("-# ") for line in rest if line]
    found = re.fullmatch(r"Answer to (\w+): .*?(?: \[(\d+)\])?\.", text)
    if not found or text not in (answer_to(*found.groups()), wrong_answer_to(*found.groups())):
        return None
    if not all(_SOURCE_LINE.match(line) or line.startswith((CHECKED, CORRECTED, *_WARNINGS)) for line in small_print):
        return None
    return ShownAnswer(found[1], text, text != answer_to(*found.groups()), small_print)


def judge(questions, posts, supported=(), may_hand_over=False):
    """One thread: its questions as they were asked, and the bot's posts, oldest first.

    An apology or a handover stands for the first question that has no answer. If there is no such question, it is one
    reply too many, as is any other post. `supported` has the texts of which the verifier supported every claim.
    """
    finals = [post for post in posts if "stop" not in post.buttons]
    answers = [*map(answer_in, finals)]
    unanswered = [each for each in questions if each not in {answer.question for answer in answers if answer}]
    shown, verdict = [], sum((answer.verdict(supported) for answer in answers if answer), Verdict())
    for post, answer in zip(finals, answers, strict=True):
        is_handover = may_hand_over and "Can you help? " in post.text
        if answer and answer.question in questions and answer.question not in shown:
            shown.append(answer.question)
            verdict += Verdict(answered=1)
        elif unanswered and (is_handover or post.text.startswith(("Sorry", "The model"))):
            shown.append(unanswered.pop(0))
            verdict += Verdict(handed_over=1) if is_handover else Verdict(apologies=1)
        else:
            verdict += Verdict(doubled=1)
    return verdict + Verdict(
        lost=len(unanswered),
        out_of_order=sum(questions.index(earlier) > questions.index(later) for earlier, later in pairwise(shown)),
        leftover_drafts=len(posts) - len(finals),
    )


def judge_support(question, posts, supported=(), written=""):
    """A support post's thread. `written` is all that was ever sent to the platform, since an edit hides a mistake."""
    is_leaked = any(_mistake(question) in text for text in (written, *(post.text for post in posts)))
    return judge([question], posts, supported, may_hand_over=True) + Verdict(wrong_in_support=int(is_leaked))


def judge_marked(question, posts, supported=(), due=None):
    """A thread with one answer, which must be whole beneath its marks. `due` is the label of the one that it needs.

    A correction also needs one reply to its author. As for a question, that may be the apology for three cut-offs.
    """
    marks = [mark for post in posts for mark in _MARK.findall(post.text)]
    is_marked = any(label == due and news_on(question) in text for label, text in marks)
    replies = (_THANKS, GAVE_UP_ON_COMMAND)
    thanks, thanks_due = sum(post.text.startswith(replies) for post in posts), int(due == "Corrected")
    rest = [post for post in posts if not post.text.startswith(replies)]
    apologies = sum(post.text == GAVE_UP_ON_COMMAND for post in posts)
    unmarked = [SimpleNamespace(text=_MARK.sub("", post.text), buttons=post.buttons) for post in rest]
    return judge([question], unmarked, supported) + Verdict(
        apologies=apologies,
        lost=max(thanks_due - thanks, 0),
        doubled=max(thanks - thanks_due, 0),
        marked_corrected=int(is_marked and due == "Corrected"),
        marked_out_of_date=int(is_marked and due == "Out of date"),
        marks_missing=int(bool(due) and not (is_marked or apologies)),
        marks_undue=len(marks) - is_marked,
    )
