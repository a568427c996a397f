"""The chaos run is only as good as its counter."""

from types import SimpleNamespace

import pytest

from tests.chaos.verdict import Verdict, answer_to, judge


def post(text, *buttons):
    return SimpleNamespace(text=text, buttons=buttons)


A, B, STRAY = (post(answer_to(question), "good", "bad") for question in ("a", "b", "stray"))
SORRY = post("Sorry, I have given up.")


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
