"""Setting, listing and cancelling one person's briefings and reminders. Commands and the model's tools both use it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256

from agent_core.access import AudienceGate
from agent_core.access.permissions import may_post
from agent_core.conversation import Message, ThreadId
from agent_core.conversation.team import Team, team_of
from agent_core.features.schedules.parser import EXAMPLE, HERE, ScheduleError, ScheduleRequest
from agent_core.features.schedules.parser.due_time import one_off
from agent_core.features.schedules.records import BRIEFINGS, Briefing, briefings_of, save_briefing
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.services import TERMINAL, Services, is_allowed
from agent_core.text.markdown import literal, numbered
from agent_core.text.times.clocks import find_clocks, readings
from agent_core.text.times.masking import blank_out

MOST_BRIEFINGS, MOST_REMINDERS = 10, 25
NO_SUCH_PLACE = "I cannot post there for you: either there is no such channel, or you may not post in it."
_ZONE_ADVICE = "If that is not your time zone, say so like this: `set timezone Europe/Oslo`."
# Words that do not help to tell one schedule from another.
_FILLER = (
    r"\b(?:all|every(?:thing)?|both|of|my|the|that|this|those|these|them|it|a|an|about|to|for|on|at|me|us|one|ones"
    r"|reminders?|reminding|briefings?|briefing|sending|schedules?|scheduled)\b|['’]s\b"
)
_UNQUALIFIED = r"\b(?:(?:all|my|the|that|every|more) (?:reminders?|briefings?|schedules?)|everything)(?:,? please)?\W*$"


class Scheduler:
    """Manages schedules on behalf of the author of `message`, and nobody else."""

    def __init__(self, services: Services, message: Message) -> None:
        self.records, self.settings = services.records, services.settings
        self.platform, self.message = services.platform_of(message.thread), message

    async def set(self, requests: Sequence[ScheduleRequest], earlier_turns: Sequence[str] = ()) -> str:
        """Store all the requests or none, in place of whatever this message set before, and return the confirmation.

        `earlier_turns` are those of the request that this message completes. Raises `RequestRefused`.
        """
        message = await self.platform.describe(self.message)
        new = [await self._briefing(message, request, (*earlier_turns, message.turn)) for request in requests]
        own = await briefings_of(self.records, message.person)
        others = [each for each in own if not each.was_asked_in(message.turn)]
        added = {_identity(each): each for each in new if _identity(each) not in map(_identity, others)}.values()
        for reminder, most, kind in ((True, MOST_REMINDERS, "reminders"), (False, MOST_BRIEFINGS, "briefings")):
            more = sum(each.reminder == reminder for each in added)
            if more and more + sum(each.reminder == reminder for each in others) > most:
                raise ScheduleError(f"You can have {most} {kind}, so cancel one first; `{kind}` lists them.")
        if await was_erased_since(self.records, message):
            raise ScheduleError("I have set nothing, as you asked me to forget you in the meantime.")
        for each in added:
            await save_briefing(self.records, each)
        replaced = {each.field for each in own if each not in others} - {each.field for each in added}
        await self.records.of(BRIEFINGS).remove(*replaced)
        said = [literal(_confirmation(each, request.channel)) for each, request in zip(new, requests, strict=True)]
        is_guessed = any(request.schedule.timezone == self.settings.timezone for request in requests)
        return " ".join(
            filter(None, [*said, *(request.assumed for request in requests), _ZONE_ADVICE if is_guessed else ""])
        )

    async def withdraw(self, before: float = float("inf")) -> None:
        """Cancel what this message set: in an attempt that crashed, or before it was edited."""
        own = await briefings_of(self.records, self.message.person)
        set_here = [each for each in own if each.was_asked_in(self.message.turn) and each.created_at < before]
        await self.records.of(BRIEFINGS).remove(*(each.field for each in set_here))

    async def withdraw_earlier_version(self) -> None:
        await self.withdraw(before=self.message.edited_at)

    async def manageable(self) -> list[Briefing]:
        """The asker's own schedules. For an admin, also those of others in channels that the admin may read."""
        message, gate = self.message, self._gate
        if message.thread.space:
            found = await briefings_of(self.records, message.person)
        else:  # on Discord, those that were set in any server arrive in this direct message
            stored = (await self.records.of(BRIEFINGS).read(message.author.id)).values()
            own = [each for each in stored if f"{each.platform}:{each.author.id}" == message.account]
            found = sorted(own, key=lambda each: each.created_at)
        if gate and message.author.id in self.settings.admins:
            everyones = (await self.records.of(BRIEFINGS).read(f"{message.thread.scope}:")).values()
            for each in sorted(everyones, key=lambda each: each.created_at):
                if each.place and each.place.scope == message.thread.scope and each not in found:
                    found += [each] if await gate.admit_place(each.place) else []
        return found

    def described_by(self, words: str, found: Sequence[Briefing]) -> list[Briefing]:
        """Return the asker's own schedules that match words such as "the rent reminder" or "my 8am briefing"."""
        words, kinds = words.lower(), {kind for kind in ("remind", "brief") if kind in words.lower()}
        clocks = find_clocks(words)
        times = {(each.hour, each.minute) for clock in clocks for each in readings(clock)}
        named = _stems(re.sub(_FILLER, " ", blank_out(words, *clocks).replace("daily", "day")))
        return [
            each
            for each in found
            if each.author.id == self.message.author.id
            and (not kinds or ("remind" if each.reminder else "brief") in kinds)
            and (not times or (each.schedule.hour, each.schedule.minute) in times)
            and named <= _stems(_line(each, ""))
        ]

    def named_in(self, words: str, about: str, found: Sequence[Briefing]) -> list[Briefing]:
        """Like `described_by`, for a description `about` that the model took from the asker's `words`.

        Nothing matches if the model added a word of its own.
        """
        named = _stems(re.sub(_FILLER, " ", about.lower()))
        if not named <= _stems(words):
            return []
        if not named and not re.search(_UNQUALIFIED, words, re.I):
            return []  # "cancel the one on rent" must not end the only one that there is, which is on tax
        kinds = " ".join(re.findall(r"\b(?:reminder|briefing)", words, re.I))
        return self.described_by(f"{about} {kinds}", found)

    async def cancel(self, fields: Sequence[str], found: Sequence[Briefing]) -> str:
        """Delete the schedules, and return text on what was cancelled and what is left. Show it only to the asker."""
        await self.records.of(BRIEFINGS).remove(*fields)
        author = self.message.author.id
        named = "; ".join(literal(_line(each, author)) for each in found if each.field in fields) or "it"
        done = (
            f"I have cancelled {named}."
            if fields
            else "I cancelled nothing. Say `cancel` with a number from this list."
        )
        left = [each for each in found if each.field not in fields]  # shown, since their numbers have changed
        return f"{done}\n\n{list_briefings(left, author)}" if left or not fields else done

    @cached_property
    def _team(self) -> Team | None:
        return team_of(self.platform, self.message)

    @cached_property
    def _gate(self) -> AudienceGate | None:
        return AudienceGate(self._team, self.message, private=True) if self._team else None

    async def _briefing(self, message: Message, request: ScheduleRequest, turns: tuple[str, ...]) -> Briefing:
        """Build the briefing for a request.

        Its id is a hash of the turn and its content, so that after a crash it gets the same id and no occurrence is
        sent twice.
        """
        now, thread, schedule = message.edited_at or message.sent_at, message.thread, request.schedule
        if schedule.once:
            one_off(schedule.once, schedule.timezone, now)  # it may have passed since the request was first written
        place, name = await self._place(request.channel, in_thread=request.reminder)
        new = Briefing(
            "",
            thread.platform,
            thread.space,
            message.author,
            request.topic,
            schedule,
            now,
            place,
            name,
            request.reminder,
        )
        new = replace(new, turns=turns, id=sha256(repr((message.turn, _identity(new))).encode()).hexdigest()[:20])
        if not is_allowed(self.settings, new.message(now)):
            raise ScheduleError("I am not set up to post there; whoever runs Footnote can change that.")
        return new

    async def _place(self, words: str, *, in_thread: bool) -> tuple[ThreadId | None, str]:
        """Return where to post and the name of that place, or (None, "") for a direct message.

        A channel that is hidden from the asker gets the same refusal as one that does not exist.
        """
        message, team, gate = self.message, self._team, self._gate
        here = message.thread
        if not words or (words == HERE and (message.direct or not team)):
            return None, ""
        if not (team and gate):
            raise ScheduleError("Say that in the workspace or server that the channel is in.")
        channel = await (gate.admit(here.channel) if words == HERE else gate.find(words))
        if words == HERE and channel and channel.read_only and here.thread:  # a forum, which holds only threads
            channel = await gate.admit(here.thread)
        if not channel or not await may_post(team, message.author.id, channel):
            raise ScheduleError(NO_SUCH_PLACE)
        if not channel.joined:
            raise ScheduleError("I am not in that channel, so please invite me there first.")
        place = ThreadId(here.platform, here.space, *(each.id for each in (channel.parent, channel) if each))
        return here if words == HERE and in_thread and not message.private else place, f"#{channel.name or channel.id}"


def list_briefings(found: Sequence[Briefing], viewer: str = "") -> str:
    lines = numbered(_line(each, viewer) for each in found)
    listed = f"{lines}\n\n`cancel 1` ends the first." if found else f"None yet. Try {EXAMPLE}."
    return f"**Your briefings and reminders**\n\n{listed}"


def _line(each: Briefing, viewer: str) -> str:
    owner = "" if viewer in ("", each.author.id) else f", set by {each.author.name or each.author.id}"
    place = f", in {each.place_name}" if each.place else ""
    return f"{'Reminder ' if each.reminder else ''}{each.question}".strip() + f", {each.schedule}{place}{owner}"


def _stems(words: str) -> set[str]:
    return {re.sub(r"(?<=\w{3})(?:ing|s)$", "", word) for word in re.findall(r"\w+", words.lower())}


def _identity(each: Briefing) -> tuple[object, ...]:
    """Equal for two briefings that would send the same thing at the same times.

    A one-off goes by its instant, since a second attempt at its turn may know a time zone that the first did not.
    """
    return each.reminder, each.question.lower(), each.schedule.once or each.schedule, each.place


def _confirmation(new: Briefing, typed: str) -> str:
    first = new.schedule.next_after(new.created_at)
    when = f"{new.schedule}" if new.schedule.once else f"{new.schedule}, from {first:%A} {first.day} {first:%B}"
    whom = "you" if not new.place else typed if typed != HERE else "this thread" if new.place.thread else "this channel"
    way = "" if new.place else " in the chat, when it is open," if new.platform == TERMINAL else " by direct message"
    if new.reminder:
        return f"I will remind {whom}{way} {when}" + (f": “{new.question}”." if new.question else ".")
    return f"I will brief {whom} on “{new.question}”{way} {when}."
