import pytest

from tests.chaos.run import run_chaos


@pytest.mark.timeout(400)
async def test_no_answer_is_lost_doubled_out_of_order_or_passed_off_as_checked_while_things_break(tmp_path):
    report = await run_chaos(questions=60, seed=1, folder=tmp_path, forked=True)
    assert report.verdict.kept_the_promise, "\n".join(report.spoilt)
    assert report.verdict.answered > 50
    assert report.verdict.corrected_in_place >= 3
    assert report.verdict.marked_corrected >= 3 and report.verdict.marked_out_of_date >= 1
    for fault in (
        "workers killed",
        "workers killed between showing and checking",
        "checks of shown answers cut off by a kill",
        "slow checks",
        "failed checks",
        "workers frozen",
        "Redis restarts",
        "listeners killed",
        "cut model streams",
        "repeated events",
        "platform 429s",
    ):
        assert report.faults[fault], fault
