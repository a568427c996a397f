"""Which messages in a support channel get a reply, and when Footnote leaves a thread to the team."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace

from agent_core.access.permissions import is_among, may_moderate
from agent_core.conversation import Message, TurnKind
from agent_core.conversation.events import in_new_thread
from agent_core.features.support.records import called_by, requests_for_details
from agent_core.runtime.records.threads import ThreadState, thread_state
from agent_core.runtime.reply_policy import ReplyPolicy
from agent_core.runtime.services import Services

LOOK_UP_SECONDS = 2  # a platform waits three for its event to be acknowledged
_PLEASANTRY = re.compile(
    r"(?:(?:hi|hello|hey|good|morning|afternoon|evening|all|everyone|team|folks|there|thanks?|you|thx|ty|cheers|many"
    r"|so|very|much|a lot|ok|okay|great|perfect|cool|nice|got it|will do|lol|(?:ha){2,}h?)\b"
    r"|:[\w+'-]{1,60}:|[^\w?？])++",
    re.I,
)


async def support_reply_policy(services: Services, message: Message, state: ThreadState) -> ReplyPolicy | None:
    """None unless the message is a new post in a support channel, or is in the thread of one."""
    is_new = (message.opens_thread or message.threadable) and not (message.mentioned or message.private)
    if is_new and services.channel_of(message.thread).support:
        if message.threadable:  # its answer will start a thread
            message = in_new_thread(message, message.id)
            state = await thread_state(services.records, message.thread)
    elif not state.unprompted:
        return None
    # Someone who was asked what was wrong with an answer is speaking to Footnote, even if they are from the team.
    kind = message.kind if message.mentioned or state.complaint_of(message) else TurnKind.SUPPORT_POST
    return SupportReplyPolicy(services, replace(message, kind=kind), state)


class SupportReplyPolicy(ReplyPolicy):
    """Footnote listens to whoever wrote the post, until someone from the team replies."""

    async def is_for_footnote(self, command: str = "") -> bool:
        """No wording makes a new post one to ignore. Its turn decides, and hands it over when in doubt."""
        return self._is_new_post or self._gives_details or await super().is_for_footnote(command)

    async def was_offered(self, command: str) -> bool:
        if command in ("solved", "person", "why") and self.state.unprompted:
            is_asker = self.message.author.id == self.state.starter
            return is_asker or await is_from_team(self.services, self.message, unsure=False)
        return await super().was_offered(command)

    async def follows_after(self, command: str) -> str:
        if command != "why" and await self._is_team_replying():
            return ""
        if command == "mute" or self.message.sent_at < self.state.since:
            return await super().follows_after(command)
        return self.message.author.id if self._is_new_post else self.state.follows

    @property
    def _gives_details(self) -> bool:
        """Whether it replies to a request for details, as even an emoji may."""
        state = self.state
        return self.message.author.id == state.follows and state.last_answer in requests_for_details(state)

    @property
    def _is_new_post(self) -> bool:
        return self.message.kind is TurnKind.SUPPORT_POST and self.message.opens_thread

    async def _is_team_replying(self) -> bool:
        """Whether this is a reply from the team. If the channel sets no `handover`, anyone but the asker counts."""
        services, message, state = self.services, self.message, self.state
        if not (state.unprompted and state.follows) or message.author.id == state.starter or message.private:
            return False
        return not services.channel_of(message.thread).handover or await is_from_team(services, message, unsure=True)


async def is_from_team(services: Services, message: Message, *, unsure: bool) -> bool:
    """The team are whoever `handover` names, the admins and the moderators. After a time-out, `unsure` is returned."""
    handover, team = services.channel_of(message.thread).handover, services.team_of(message)
    with suppress(TimeoutError):
        async with asyncio.timeout(LOOK_UP_SECONDS):
            is_called = bool(team and handover and await is_among(team, message.author.id, handover))
            return is_called or await may_moderate(services.settings, team, message)
    return unsure


def is_pleasantry(message: Message) -> bool:
    """Whether it is nothing but a greeting, thanks, laughter or emoji."""
    return not (message.attachments or message.quoted) and bool(_PLEASANTRY.fullmatch(message.text or " "))


async def continues_post(services: Services, message: Message) -> bool:
    """Whether the asker is going on with a post that the desk is handling, even by a mention or a button."""
    if message.is_private_reply or message.opens_thread or not services.channel_of(message.thread).support:
        return False
    state = await thread_state(services.records, message.thread)
    is_asker = state.unprompted and not called_by(state) and message.author.id == state.starter == state.follows
    return is_asker and not await is_from_team(services, message, unsure=False)
