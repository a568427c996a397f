"""`why`: the steps behind the last answer, and each claim beside the passage that comes closest to it."""

from dataclasses import replace
from zoneinfo import ZoneInfo

from agent_core.access import AudienceGate
from agent_core.conversation import Audience, Claim, Observation, Reply, Source
from agent_core.grounding.citations import supporting_passage
from agent_core.grounding.claims import closest_passages
from agent_core.offload import threaded
from agent_core.runtime.command_parser import say
from agent_core.runtime.records.answers import StoredAnswer, find_answer
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.revisions import ERASED
from agent_core.runtime.records.threads import thread_state
from agent_core.runtime.team_sources import refetch_team_messages
from agent_core.runtime.turn import Turn
from agent_core.runtime.visibility import may_see_trace
from agent_core.text.markdown import literal, unlinked
from agent_core.text.passages import shorten

MOST_CLAIMS = 25
_PASSAGE_CHARS = 300
_REMARKS = {
    "unfound": "I did not find this in the sources.",
    "figure": "I did not find its figure in the sources.",
    "conflict": "The passage may say otherwise.",
    "miscited": "This seems to come from a source that it does not cite.",
}


NO_TRACE = "That answer drew on text that has since changed, or that not everyone here may read, so I cannot show more."


async def why(turn: Turn, argument: str) -> Outcome:
    records, message = turn.records, turn.message
    last = [(await thread_state(records, thread)).last_answer for thread in {message.thread, message.own_thread}]
    answers = [stored for id in last if id and (stored := await find_answer(records, id))]
    if not answers:
        return say("There is no answer here to explain yet.", Audience.ASIDE)
    stored = max(answers, key=lambda stored: stored.at)
    answer, theirs = stored.answer, stored.message.author.id == message.author.id
    if stored.personal and not theirs:
        return say("That answer drew on the asker's saved preferences, so only they can see its trace.", Audience.ASIDE)
    if answer.text == ERASED or not await may_see_trace(
        turn.services.library, await turn.services.readers_of(message), stored
    ):
        return say(NO_TRACE, Audience.ASIDE)
    stored, missing = await _with_team_messages(turn, stored)
    text, notes = await explanation(stored), tuple[str, ...]()
    if missing:
        notes = (f"I cannot show {missing} of its sources, which may be deleted or not for everyone here.",)
    elif not text:
        text = "That answer rests on no source." if stored.tools else "I answered without using a tool."
    reply = Reply(text, trace=stored.trace, sources=stored.answer.sources, cited=answer.cited, notes=notes)
    return Outcome(reply, Audience.PRIVATE if stored.personal else Audience.ASIDE, storable=not stored.restricted)


async def _with_team_messages(turn: Turn, stored: StoredAnswer) -> tuple[StoredAnswer, int]:
    """Fetch the answer's team messages again, checking access, since their text is not stored.

    Returns the answer with those sources filled in, and the number that could not be fetched.
    """
    message, sources = turn.message, stored.answer.sources
    if not any(source.team for source in sources):
        return stored, 0
    team = turn.team if turn.settings.team_messages else None
    gate = AudienceGate(team, message, private=message.is_private_reply) if team else None
    found = await refetch_team_messages(sources, team, gate, ZoneInfo((await turn.profile()).timezone))
    redacted = tuple(replace(source, text=turn.settings.redact(source.text)) for source in found)
    return replace(stored, answer=replace(stored.answer, sources=redacted)), len(sources) - len(found)


@threaded(4)
def explanation(stored: StoredAnswer) -> str:
    """Return Markdown with each claim and its closest passage.

    If the claim check judged no claims, it shows the closest passage of each source.
    """
    answer = stored.answer
    if not answer.claims:
        return "\n\n".join(_of_source(answer.text, source) for source in answer.sources)
    results = [step for step in stored.trace if isinstance(step, Observation) and not step.failed]
    sources = [*answer.sources, *(source for result in results for source in result.sources if source.text)]
    sources += [Source("", "", result.text) for result in results if not result.sources]
    chosen = sorted(sorted(answer.claims, key=lambda claim: not claim.doubt)[:MOST_CLAIMS], key=lambda c: c.start)
    titles = {source.number: source.title for source in sources}
    parts = [_of_claim(*pair, titles) for pair in zip(chosen, closest_passages(chosen, sources), strict=True)]
    if more := len(answer.claims) - len(chosen):
        parts.append(f"{more} more are left out; those worth checking were chosen first.")
    return "\n\n".join([*parts, "*Passages are matched by their words, so read them before you rely on a claim.*"])


def _of_claim(claim: Claim, passage: str, titles: dict[int, str]) -> str:
    said = literal(unlinked(claim.text).replace("**", ""))
    heading = f"{said} *Worth checking. {_REMARKS[claim.doubt]}*" if claim.doubt else said
    if not passage:
        return f"{heading}\n> No passage that I kept matches it."
    origin = f"[{claim.source}] **{literal(titles[claim.source])}**: " if claim.source else ""
    return f"{heading}\n> {origin}{literal(shorten(unlinked(passage), _PASSAGE_CHARS))}"


def _of_source(text: str, source: Source) -> str:
    heading = f"[{source.number}] **{literal(source.title)}**"
    if passage := supporting_passage(text, source):
        return f"{heading}\n> {literal(unlinked(passage))}"
    return f"{heading}: no passage of it clearly matches the answer."
