"""Commands that set, list and cancel briefings and reminders, with no model call."""

import re

from agent_core.conversation import Audience, Reply
from agent_core.conversation.refusals import RequestRefused
from agent_core.features.schedules import clarification
from agent_core.features.schedules.parser import Unplaced, Unsupported
from agent_core.features.schedules.parser.requests import FOR_WHOM, may_be_a_time, opens_a_request
from agent_core.features.schedules.scheduler import Scheduler, list_briefings
from agent_core.runtime.command_parser import CommandSpec, Slash, say
from agent_core.runtime.records import DAY
from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import thread_state
from agent_core.runtime.reply_policy import others_are_present
from agent_core.runtime.turn import Turn

_CAN_YOU = r"(?:(?:can|could|would|will) (?:you|u) (?:please )?)?"
_NUMBER = r"(?:number |no\.? |#)?\d{1,3}"
_NUMBERS = rf"{_NUMBER}(?:(?:,? and |, ?| & | ){_NUMBER}){{0,24}}"
_THINGS = r"(?:reminders?|briefings?)"
_END = "(?:cancel|stop|delete|end|remove)"
BRIEF_PATTERN = f"{_CAN_YOU}brief ({FOR_WHOM}.+)"
REMIND_PATTERN = f"{_CAN_YOU}(?:remind ({FOR_WHOM}.*)|(?:set|add|create) (?:me )?a reminder:? (.+))"
LIST_PATTERN = (
    rf"{_CAN_YOU}(?:list |show (?:me )?|what (?:are (?=my)|(?=\w+ do)))?(?:(?:all )?my )?"
    r"(?:briefings|reminders|schedules)(?: do I have)?"
)
CANCEL_PATTERN = (
    rf"{_CAN_YOU}(?:{_END} (?:my |the )?{_THINGS} ({_NUMBERS})|cancel ({_NUMBERS})"
    rf"|{_END} ((?:all (?:of )?)?(?:(?:my|the|that) (?:[^,.]{{1,60}} )?)?{_THINGS}"
    r"(?: (?:about|to|for|on|at) .{1,80})?)"
    r"|stop ((?:sending|reminding|briefing) me .{1,80}))"
)


async def request(turn: Turn, argument: str = "") -> Outcome | None:
    """Set what the message asks for, or ask back. None leaves it to the model."""
    records, settings, message = turn.records, turn.settings, turn.message
    unfinished = await clarification.open_request(records, message)
    earlier, scheduler = clarification.answered(unfinished, message), Scheduler(turn.services, turn.message)
    try:
        requested = clarification.read(earlier, message, (await turn.profile()).timezone)
    except Unplaced:
        return None
    except Unsupported as refusal:
        return await _refused(turn, refusal)
    except RequestRefused as question:
        await scheduler.withdraw()
        reply = await clarification.ask_back(records, settings, message, str(question), further=bool(earlier))
        await clarification.remember_reply(records, settings, message, reply)
        return say(reply)
    if not requested:
        return None
    try:
        reply = await scheduler.set([requested], [each.turn for each in earlier])
    except RequestRefused as refusal:
        return await _refused(turn, refusal)
    if unfinished or await find_answer(records, message.turn):  # so that no later message is taken for an answer
        await clarification.remember_reply(records, settings, message, reply)
    return say(reply)


async def unlisted_request(turn: Turn) -> Outcome | None:
    """Handle a request that matches no command, such as "send me the news every day at 8", or a reply to "When?"."""
    message = turn.message
    if not opens_a_request(message.text):
        is_answer = may_be_a_time(message.text) and await clarification.open_request(turn.records, message)
        return await request(turn) if is_answer else None
    state = await thread_state(turn.records, message.thread)
    is_addressed = message.mentioned or message.direct or not others_are_present(message, state)
    return await request(turn) if is_addressed else None  # "ping me at 3" may be meant for a colleague


async def briefings(turn: Turn, argument: str) -> Outcome:
    found = await Scheduler(turn.services, turn.message).manageable()
    return say(list_briefings(found, turn.message.author.id), Audience.PRIVATE)


async def cancel(turn: Turn, argument: str) -> Outcome | None:
    """Cancel schedules by their numbers in the list, or by words that match exactly one of the asker's own.

    After "all", the words may match any number of them.
    """
    scheduler = Scheduler(turn.services, turn.message)
    found = await scheduler.manageable()
    if re.fullmatch(_NUMBERS, argument, re.I):
        numbers = set(map(int, re.findall(r"\d+", argument)))
        fitting = [each for number, each in enumerate(found, 1) if number in numbers]
        is_clear = len(fitting) == len(numbers)
    else:
        fitting = scheduler.described_by(re.sub(r"(?i)^sending ", "", argument), found)
        is_clear = len(fitting) == 1 or argument.lower().startswith("all ")
    chosen = await turn.progress.choose_once("briefings", "\n".join(each.field for each in fitting if is_clear))
    if not (chosen or fitting) and re.match(rf"sending|.*{_THINGS} (?:on|for) ", argument, re.I):
        return None  # "stop sending me tables", "stop reminders on an iPhone"
    return say(await scheduler.cancel(chosen.splitlines(), found), Audience.PRIVATE)


async def _refused(turn: Turn, refusal: RequestRefused) -> Outcome:
    """Withdraw what the message set, and reply with the refusal.

    After an edit the reply is not marked as failed, since a failed reply would leave the earlier confirmation on
    screen.
    """
    await Scheduler(turn.services, turn.message).withdraw()
    return Outcome(Reply(str(refusal), failed=not turn.message.edited_at))


COMMANDS = (
    CommandSpec(
        "brief", BRIEF_PATTERN, request, follows_edits=DAY,
        help=("schedules", "`brief me on the weather at 7:30 on weekdays`, or the same for this channel"),
    ),
    CommandSpec(
        "remind", REMIND_PATTERN, request, follows_edits=DAY,
        help=("schedules", "`remind me to call Sam tomorrow at 3`, `remind us in 2 hours`"),
    ),
    CommandSpec(
        "briefings", LIST_PATTERN, briefings,
        help=("schedules", "`briefings` lists both, and `cancel 1` ends one"),
        slash=Slash("See your briefings and reminders", private=True),
    ),
    CommandSpec("cancel", CANCEL_PATTERN, cancel, askable=False),
)  # fmt: skip
