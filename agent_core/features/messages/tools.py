"""`search_messages`, `read_channel` and `read_message`. They return only what has passed the `AudienceGate`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any
from zoneinfo import ZoneInfo

from agent_core.access import AudienceGate
from agent_core.conversation import Message, PlatformBusy, PlatformError, Source
from agent_core.conversation.access import TeamChannel
from agent_core.conversation.team import Team, TeamMessage, TeamQuery, Unavailable
from agent_core.features.messages.recaps import Recapper
from agent_core.models import Model
from agent_core.runtime.team_sources import as_source, format_time, name_of
from agent_core.text.passages import shorten
from agent_core.text.plurals import counted
from agent_core.text.times.errors import UnreadableTime
from agent_core.text.times.past import read_past
from agent_core.tools import Context, Tool, ToolError, ToolResult, tool
from agent_core.tools.decorator import FunctionTool
from agent_core.tools.result import heading_size

MOST_SEARCHES = 3  # in a turn: Slack allows a whole workspace about ten a minute
MOST_MESSAGES = 5_000
USUAL_SPAN = timedelta(days=7)
UNUSABLE = "That cannot be used here: it does not exist, or not everyone here may read it. Asking privately may help."
NO_SERVER = "A direct message names no server. In the server, use /ask with `private` to ask where nobody else sees."
ONLY_SHARED = "I searched only the channels that everyone here may read. Asking me privately may find more."
RECAP_ORDER = "In a recap, lead with decisions, open questions and what is addressed to the asker. Cite each."
_MOST_PINNED = 10
_HERE = r"#?(?:here|(?:this|current|the)(?: channel| one| thread| conversation)?)?"


class MessageTools:
    """The three tools for one turn. The asker and the audience come from its message, never from the model."""

    def __init__(
        self, team: Team, gate: AudienceGate, message: Message, model: Model, timezone: str, seconds: float
    ) -> None:
        self._team, self._message, self._model, self._seconds = team, message, model, seconds
        self._gate = gate
        self._timezone = timezone
        self._searches = 0
        self._room = model.profile.file_chars // 2

    def tools(self) -> list[Tool]:
        search, *readers = (each.of(self) for each in _tools())
        for reader in readers:
            reader.budget, reader.timeout = self._room, self._seconds
        return [search, *readers]

    async def search_messages(
        self, query: str, context: Context, author: str = "", channel: str = "", after: str = "", before: str = ""
    ) -> ToolResult:
        """Search the team's chat for a few keywords, to learn what people said or decided."""
        if self._searches >= MOST_SEARCHES:
            raise ToolError(f"A question gets {MOST_SEARCHES} searches. Use what you have, or read_channel.")
        with self._reporting_errors(context, "I could not search the team's messages.", "Offer a recap of a channel."):
            times = [self._moment(words).timestamp() if words.strip() else 0 for words in (after, before)]
            place = await self._channel(channel) if channel.strip() else None
            asked = TeamQuery(query, await self._person(author), place, *times)
            self._searches += 1
            found = await self._team.search(asked)
            hits = await self._admitted([hit for hit in found.messages if hit.id != self._message.id], context)
        context.notes.extend(found.gaps)
        if not self._message.is_private_reply:
            context.notes.append(ONLY_SHARED)
        if not hits:
            return ToolResult("No message that can be used here has those words. Try fewer or others, or say so.")
        shown = tuple(source for _, source in hits[: max(context.budget // 300, 1)])
        return ToolResult("read_message opens one with its thread.", shown)

    async def read_channel(self, channel: str, context: Context, since: str = "") -> ToolResult:
        """Read a channel (#name, or empty for this one) to catch someone up. `since` is as said: Monday, 3 hours."""
        with self._reporting_errors(context, "I could not read that channel."):
            start = self._moment(since) if since.strip() else self._now() - USUAL_SPAN
            place = await self._channel(channel)
            found = await self._team.since(place, start.timestamp(), MOST_MESSAGES)
            said = await self._admitted([each for each in found.messages if each.id != self._message.id], context)
        span = f"in {name_of(place)} from {format_time(start)} to {format_time(self._now())} ({self._timezone})"
        context.notes.extend(found.gaps)
        return await self._as_result(said, span, context, RECAP_ORDER)

    async def read_message(self, link: str, context: Context) -> ToolResult:
        """Read the team's chat message at a link, with its thread."""
        with self._reporting_errors(context, "I could not read the linked message."):
            if not (target := self._team.locate(link)):
                raise ToolError("That is no link to a message of this chat. Give the whole address, unchanged.")
            channel = await self._gate.admit(target.channel)
            if not channel or not (linked := await self._team.message(channel, target)):
                raise ToolError(UNUSABLE)
            thread = await self._team.thread(channel, linked)
            whole = {each.id: each for each in (*thread.messages, linked)}.values()
            said = await self._admitted(sorted(whole, key=lambda each: each.sent_at), context)
        context.notes.extend(thread.gaps)
        return await self._as_result(
            said, "in the linked thread", context, f"The link leads to {linked.url}", linked.id
        )

    async def _as_result(
        self, said: Sequence[tuple[TeamMessage, Source]], span: str, context: Context, advice: str, linked: str = ""
    ) -> ToolResult:
        """Return the messages oldest first, or notes on them if they do not fit. The asker is told what was covered."""
        sources = [source for _, source in said]
        covered = f"I read {counted(len(sources), 'message')} {span}."
        if sum(heading_size(each.title) + len(each.text) for each in sources) + len(covered + advice) < self._room:
            if not linked:
                context.notes.append(covered)
            return ToolResult(f"{covered} {advice if sources else ''}", tuple(sources))
        pinned = [source for each, source in said if each.id == linked or self._is_addressed(each)][-_MOST_PINNED:]
        recapper = Recapper(self._model, context.question, self._room - 400, self._seconds * 0.6)
        recap = await recapper.recap(sources, pinned)
        if not recap.covered:
            context.notes.append(f"I could not read the {len(sources):,} messages {span}.")
            raise ToolError("The messages could not be read just now. Say so, and suggest a shorter span.")
        covered = f"I read {len(recap.covered):,} messages {span}, in {counted(recap.parts, 'part')}."
        if missed := len(sources) - len(recap.covered):
            covered += f" I left out {missed:,} more, so ask for a shorter span to have them all."
        context.notes.append(f"{covered} My notes on them were too long to use whole." if recap.cut else covered)
        return ToolResult(f"These are notes. {covered} {advice}", recap.sources, digest=recap.digest)

    async def _admitted(self, found: Sequence[TeamMessage], context: Context) -> list[tuple[TeamMessage, Source]]:
        """The messages that may be shown. Each one's own channel is checked, since a search may find any."""
        channels = {id: await self._gate.admit(id) for id in dict.fromkeys(each.channel for each in found)}
        said, zone, longest = [], ZoneInfo(self._timezone), self._room // 2
        for message in found:
            if channel := channels[message.channel]:
                source = as_source(message, channel, zone)
                text = context.settings.redact(source.text)
                if len(text) > longest:
                    context.notes.append("I read only the start of the longest messages.")
                title = f"{source.title} (to the asker)" if self._is_addressed(message) else source.title
                place = replace(self._message.thread, channel=(channel.parent or channel).id)
                origin = replace(self._message, id=message.id, thread=place).key
                said.append((message, replace(source, title=title, text=shorten(text, longest), origin=origin)))
        context.outbound.note(source for _, source in said)
        return said

    def _is_addressed(self, message: TeamMessage) -> bool:
        return self._message.author.id in message.mentions

    async def _channel(self, words: str) -> TeamChannel:
        words = words.strip()
        if channel := await (self._here(words) if re.fullmatch(_HERE, words, re.I) else self._gate.find(words)):
            return channel
        raise ToolError(UNUSABLE)

    async def _here(self, words: str) -> TeamChannel | None:
        """What "here" means: this channel, or on Discord this thread if it is named, private or a forum post."""
        message, gate = self._message, self._gate
        place = None if message.opens_thread or "channel" in words.lower() else await gate.admit_place(message.thread)
        if place and place.parent and ("thread" in words.lower() or place.entry != "open" or place.parent.read_only):
            return place
        return await gate.admit(message.thread.channel)

    async def _person(self, words: str) -> str:
        name = words.strip(" <@!>").partition("|")[0]
        if name.lower() in ("", "me", "i", "myself"):
            return self._message.author.id if name else ""
        people = await self._team.people_named(name)
        if len(people) != 1:
            known = "Several have it." if people else "Nobody has it."  # a guest must not learn the others' names
            raise ToolError(f"That name does not tell who is meant. {known} Give a full name, or no author.")
        return people[0].id

    def _now(self) -> datetime:
        return datetime.now(ZoneInfo(self._timezone))

    def _moment(self, words: str) -> datetime:
        try:
            return read_past(words, self._now())
        except UnreadableTime as fault:
            raise ToolError(str(fault)) from None

    @contextmanager
    def _reporting_errors(self, context: Context, failure: str, advice: str = "") -> Iterator[None]:
        """Tell both the asker and the model of a failure, so that it never passes for "nothing found"."""
        try:
            if not self._message.thread.space:
                raise Unavailable(NO_SERVER)
            yield
        except PlatformError as error:
            busy = "The platform is busy or down just now." if isinstance(error, PlatformBusy) else "It was refused."
            reason, fix = (str(error), error.fix) if isinstance(error, Unavailable) else (busy, str(error))
            offer = " I can recap a channel instead." if advice and self._message.thread.space else ""
            context.notes.append(f"{failure} {reason}{offer}")
            raise ToolError(f"{failure} {reason} Say why, and never that nothing was found. {advice}", fix) from None


@cache
def _tools() -> list[FunctionTool[..., Any]]:
    reading = partial(tool, local=True, privacy="messages")
    search = ("What did we decide about the logo?", 'search_messages("logo")')
    catch_up = (
        "catch me up on #ops since Friday", 'read_channel("#ops", since="Friday")',
        "catch me up", 'read_channel("")',
    )  # fmt: skip
    return [
        reading(status="Searching the team's messages", examples=search)(MessageTools.search_messages),
        reading(status="Reading a channel", examples=catch_up)(MessageTools.read_channel),
        reading(status="Reading a message")(MessageTools.read_message),
    ]
