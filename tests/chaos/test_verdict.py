"""The chaos run is only as good as its counter."""

from types import SimpleNamespace

import pytest

from agent_core.grounding.notes import CHECKED, CORRECTED, NOT_YET, UNCHECKED
from agent_core.runtime.turn_runner import GAVE_UP_ON_COMMAND
from tests.chaos.verdict import Verdict, answer_to, judge, judge_marked, judge_support, news_on, wrong_answer_to


def post(text, *buttons):
    return SimpleNamespace(text=text, buttons=buttons)


A, B, STRAY = (post(answer_to(question), "good", "bad") for question in ("a", "b", "stray"))
SORRY = post("Sorry, I have given up.")
HANDOVER = post("<@team> Can you help? I have no answer that I could verify.", "solved")
RIGHT, WRONG = answer_to("a", 1), wrong_answer_to("a", 1)
DOUBTFUL = "Doubtful: “Answer to a: wrong on a…”. Manual says otherwise: “and so on, end of a”."


@pytest.mark.parametrize(
    ("posts", "verdict"),
    [
        ([A, B], Verdict(answered=2)),
        ([SORRY, B], Verdict(answered=1, apologies=1)),
        ([A, post("Answer to", "stop"), B], Verdict(answered=2, leftover_drafts=1)),
    ],
)
def test_one_answer_or_apology_each_in_order_keeps_the_promise(posts, verdict):
    assert judge(["a", "b"], posts) == verdict
    assert verdict.kept_the_promise


@pytest.mark.parametrize(
    ("posts", "verdict"),
    [
        ([], Verdict(lost=2)),
        ([A, post(B.text, "stop")], Verdict(answered=1, lost=1, leftover_drafts=1)),
        ([A, post(B.text[:30])], Verdict(answered=1, lost=1, doubled=1)),
        ([A, post(B.text[:30] + B.text)], Verdict(answered=1, lost=1, doubled=1)),
        ([A, post(f"{B.text}\n{B.text}")], Verdict(answered=1, lost=1, doubled=1)),
        ([A, HANDOVER], Verdict(answered=1, lost=1, doubled=1)),
        ([A, STRAY], Verdict(answered=1, lost=1, doubled=1)),
        ([A, A, B], Verdict(answered=2, doubled=1)),
        ([A, SORRY, B], Verdict(answered=2, doubled=1)),
        ([B, A], Verdict(answered=2, out_of_order=1)),
        ([B, SORRY], Verdict(answered=1, apologies=1, out_of_order=1)),
    ],
)
def test_each_fault_is_counted(posts, verdict):
    assert judge(["a", "b"], posts) == verdict
    assert not verdict.kept_the_promise


def on_slack(text, *notes):
    return post("\n".join([text, "[1] <https://example.com/manual|Manual>", *notes]), "good", "bad")


def on_discord(text, *notes):
    lines = ["[1] [Manual](<https://example.com/manual>)", *notes]
    return post("\n".join([text, "", *(f"-# {line}" for line in lines)]), "good", "bad")


@pytest.mark.parametrize("shown", [on_slack, on_discord])
@pytest.mark.parametrize(
    ("lines", "supported", "counts"),
    [
        ([RIGHT, CHECKED], [RIGHT], {}),
        ([RIGHT, CORRECTED], [RIGHT], {"corrected_in_place": 1}),
        ([RIGHT, CORRECTED, UNCHECKED], [], {"corrected_in_place": 1, "left_with_a_warning": 1}),
        ([WRONG, UNCHECKED], [], {"left_with_a_warning": 1}),
        ([WRONG, DOUBTFUL], [], {"left_with_a_warning": 1}),
        ([WRONG, NOT_YET], [], {"left_at_not_checked_yet": 1}),
    ],
)
def test_an_answer_that_says_how_its_check_went_keeps_the_promise(shown, lines, supported, counts):
    verdict = judge(["a"], [shown(*lines)], supported)
    assert verdict == Verdict(answered=1, **counts)
    assert verdict.kept_the_promise and verdict.is_tidy == (NOT_YET not in lines)


@pytest.mark.parametrize("shown", [on_slack, on_discord])
@pytest.mark.parametrize(
    ("lines", "supported"),
    [
        ([WRONG], [RIGHT]),
        ([WRONG, CHECKED], [RIGHT]),
        ([WRONG, CHECKED], [WRONG]),
        ([WRONG, CORRECTED], [RIGHT]),
        ([WRONG, CHECKED, NOT_YET], [RIGHT]),
        ([RIGHT], []),
        ([RIGHT, CHECKED], [answer_to("b", 1)]),
        ([RIGHT, CORRECTED], []),
    ],
)
def test_an_answer_that_only_looks_checked_breaks_the_promise(shown, lines, supported):
    verdict = judge(["a"], [shown(*lines)], supported)
    assert (verdict.answered, verdict.only_look_checked, verdict.kept_the_promise) == (1, 1, False)


def test_a_wrong_answer_with_no_small_print_breaks_the_promise():
    assert judge(["a"], [post(WRONG)]) == Verdict(answered=1, only_look_checked=1)


def test_a_correction_in_a_new_post_is_a_double():
    assert judge(["a"], [on_slack(WRONG, NOT_YET), on_slack(RIGHT, CORRECTED)], [RIGHT]).doubled == 1


def test_a_support_post_gets_one_checked_answer_or_one_handover():
    answer, others = on_slack(RIGHT, CHECKED), wrong_answer_to("ab")
    assert judge_support("a", [answer], [RIGHT], written=others) == Verdict(answered=1)
    assert judge_support("a", [HANDOVER]) == Verdict(handed_over=1) and Verdict(handed_over=1).is_tidy
    assert judge_support("a", [HANDOVER, answer], [RIGHT]) == Verdict(answered=1, doubled=1)
    assert judge_support("a", []) == Verdict(lost=1)


@pytest.mark.parametrize(
    ("final", "written"),
    [(on_slack(RIGHT, CHECKED), WRONG), (HANDOVER, WRONG[50:80]), (on_slack(WRONG, UNCHECKED), "")],
    ids=["edited away", "a piece of a draft", "with a warning"],
)
def test_a_wrong_text_that_was_ever_written_to_a_support_thread_breaks_the_promise(final, written):
    verdict = judge_support("a", [final], [RIGHT], written)
    assert (verdict.wrong_in_support, verdict.only_look_checked, verdict.kept_the_promise) == (1, 0, False)


OUTDATED = f"> ⚠️ **Out of date** as of today. The source now says: “{news_on('a')}”.\n"
AMENDED = f"⚠️ *Corrected* by Erin: {news_on('a')}.\n"
THANKS = post("Thank you. That is now team answer 1.")
GAVE_UP = post(GAVE_UP_ON_COMMAND)


@pytest.mark.parametrize(
    ("posts", "due", "verdict", "is_kept"),
    [
        ([A], None, Verdict(), True),
        ([post(OUTDATED + A.text)], "Out of date", Verdict(marked_out_of_date=1), True),
        ([post(AMENDED + A.text), THANKS], "Corrected", Verdict(marked_corrected=1), True),
        ([A], "Out of date", Verdict(marks_missing=1), False),
        ([post(OUTDATED + A.text)], None, Verdict(marks_undue=1), False),
        ([post(2 * OUTDATED + A.text)], "Out of date", Verdict(marked_out_of_date=1, marks_undue=1), False),
        ([A, post(OUTDATED)], "Out of date", Verdict(marked_out_of_date=1, doubled=1), False),
        ([post(AMENDED + A.text)], "Corrected", Verdict(marked_corrected=1, lost=1), False),
        ([post(AMENDED + A.text), THANKS, THANKS], "Corrected", Verdict(marked_corrected=1, doubled=1), False),
        ([post(AMENDED + A.text), GAVE_UP], "Corrected", Verdict(marked_corrected=1, apologies=1), True),
        ([A, GAVE_UP], "Corrected", Verdict(apologies=1), True),
        ([A, GAVE_UP, THANKS], "Corrected", Verdict(apologies=1, doubled=1), False),
    ],
)
def test_a_mark_must_be_due_and_shown_once_on_the_answer_itself(posts, due, verdict, is_kept):
    assert judge_marked("a", posts, due=due) == verdict + Verdict(answered=1)
    assert verdict.kept_the_promise == is_kept
