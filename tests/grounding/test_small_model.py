"""What code decides around a small model's one word. tests/models/test_real_model.py tries the real model."""

import pytest

from agent_core.conversation import Source, Usage
from agent_core.grounding.grounds import Grounds
from agent_core.grounding.verifier import Verifier
from agent_core.models import Completion, ModelEntry
from agent_core.models.profile import BUILTIN_PROFILE

TEXT = "Parking is free\\. A session ends after 300 seconds, unless you set `keep_alive`\\."
SOURCES = [Source("Manual", "", TEXT, number=1), Source("calculate", "", "585 * 3 = 1755", number=2, is_result=True)]


class Leaning:
    name, profile = "small", BUILTIN_PROFILE

    def __init__(self, odds):
        self.odds, self.asked = odds, []

    async def stream(self, request):
        self.asked.append(request.entries[-1].text)
        yield Completion(ModelEntry("x"), "", Usage(), self.name, odds=self.odds)


async def judged(claim, **odds):
    model = Leaning(odds)
    [claim] = await Verifier(model, None, 60).verify(claim, Grounds("How long?", SOURCES))
    return claim, model.asked


@pytest.mark.parametrize(
    ("claim", "odds", "verdict", "quote"),
    [
        ("A session lasts 300 seconds [1].", {"Wrong": 0.6, "Supported": 0.4}, "supported", "A session ends after"),
        ("A session lasts 30 seconds [1].", {"Wrong": 0.7, "Missing": 0.2}, "contradicted", "A session ends after"),
        ("A session is encrypted [1].", {"Missing": 0.9}, "unsupported", None),
        ("That is 1,755 [2].", {"Supported": 0.9}, "supported", "585 * 3"),
        ("Good luck!", {"Supported": 0.9}, "no_claim", None),
        ("Zebras graze.", {}, "unchecked", None),
    ],
)
async def test_the_odds_give_the_verdict_and_code_chooses_the_quotation(claim, odds, verdict, quote):
    claim, _ = await judged(claim, **odds)
    assert claim.verdict == verdict and (claim.quotation.text.startswith(quote) if quote else not claim.quotation)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [("Set `stay_alive` [1].", "unsupported"), ("I could not find that.", "no_claim"), ("Which one?", "no_claim")],
)
async def test_invented_names_and_what_claims_nothing_need_no_model(claim, verdict):
    claim, asked = await judged(claim, Supported=1)
    assert (claim.verdict, asked) == (verdict, [])


async def test_a_duration_is_put_in_the_sources_unit_only_if_it_is_the_same():
    _, [asked] = await judged("It waits 5 minutes, not 6 minutes [1].", Supported=1)
    assert asked.endswith("Claim: It waits 300 seconds, not 6 minutes.")
