"""Commands of support channels. Elsewhere, "solved" and "I need a person" are ordinary messages."""

from dataclasses import replace

from agent_core.access import AudienceGate
from agent_core.access.permissions import is_among, may_moderate
from agent_core.conversation import Action, Audience, Message
from agent_core.features.support.gaps import describe_gaps, group_gaps
from agent_core.features.support.handover import hand_over
from agent_core.features.support.records import support_posts
from agent_core.runtime.command_parser import Invocation, say
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import thread_state, update_thread
from agent_core.runtime.services import Services

MOST_GAPS = 15
NOT_THE_ASKER = "Only whoever asked, or someone from the team, can say that."


async def press(services: Services, action: Action) -> Message:
    return replace(action.origin, text="solved" if action.name == "solved" else "I need a person")


async def solved(invocation: Invocation, argument: str) -> Outcome | None:
    records, message = invocation.records, invocation.message
    if not (state := await thread_state(records, message.thread)).support:
        return None
    if not await _has_a_say(invocation, state.starter):
        return say(NOT_THE_ASKER, Audience.ASIDE)
    await update_thread(records, message.thread, solved=True, follows="", since=message.sent_at)
    return say("Marked as solved.")


async def person(invocation: Invocation, argument: str) -> Outcome | None:
    records, message, whom = invocation.records, invocation.message, invocation.rules.handover
    if not (state := await thread_state(records, message.thread)).support:
        return None
    if not await _has_a_say(invocation, state.starter):
        return say(NOT_THE_ASKER, Audience.ASIDE)
    if not message.private and (
        call := await hand_over(records, invocation.team, message, whom, "A person is needed here.")
    ):
        return Outcome(call)
    await update_thread(records, message.thread, follows="", since=message.sent_at)
    if state.called:
        return say("I have called someone already.", Audience.ASIDE)
    return say("I cannot call anyone from here, so I will leave this thread to people.")


async def gaps(invocation: Invocation, argument: str) -> Outcome:
    """An admin sees only the channels that they may read."""
    message, team = invocation.message, invocation.team
    if message.author.id not in invocation.settings.admins:
        return say("Only an admin can see the gaps.", Audience.ASIDE)
    if not team:
        return say("Say that in the workspace or server that it is for, or run `footnote gaps`.", Audience.ASIDE)
    gate = AudienceGate(team, message, private=True)
    posts = await support_posts(invocation.records, message.thread.scope)
    posts = [post for post in posts if await gate.admit(post.thread.channel)]
    return say(describe_gaps(posts, await group_gaps(posts, invocation.library.embedder), MOST_GAPS), Audience.PRIVATE)


async def _has_a_say(invocation: Invocation, asker: str) -> bool:
    message, team, whom = invocation.message, invocation.team, invocation.rules.handover
    if message.author.id == asker or (team and whom and await is_among(team, message.author.id, whom)):
        return True
    return await may_moderate(invocation.settings, team, message)
