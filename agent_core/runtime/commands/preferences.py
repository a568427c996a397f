"""`set timezone`, `preferences` and the home tab. Features add their own `set` commands, lines and sections."""

import math
import re
from collections.abc import Awaitable, Callable

from agent_core.conversation import Action, Audience, Message, Reply
from agent_core.runtime.command_parser import CommandSpec, say
from agent_core.runtime.commands.remember import list_lessons
from agent_core.runtime.events import TimezoneChanged
from agent_core.runtime.records.profiles import PREFERENCES, Profile
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.replies.delivery import post_notice
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.text.markdown import literal
from agent_core.text.times.zones import find_timezone

# After the name of a preference, this asks how to set it somewhere else: "set timezone in Django".
ELSEWHERE = r".* (?:in|on|for(?! me\b)|of(?! man\b)|with|using|via|from) "
_NAME_AND_VALUE = r"^(time ?zone|[a-z]+)(?: threshold| place| town| city)?( to\b| as\b| ?[:=])? ?(.*)$"


def set_command(
    names: str, change: Callable[[Turn, str, str], Awaitable[Outcome | None]], help: str, *, unless: str
) -> CommandSpec:
    """Declare a `set NAME VALUE` command for the names that match the pattern `names`.

    Text that matches `unless` is not taken as the command. `change` is called with the turn, the name and the value.
    """

    async def run(turn: Turn, argument: str) -> Outcome | None:
        [(name, joiner, value)] = re.findall(_NAME_AND_VALUE, argument, re.I)
        if len(value.split()) > 3 and not joiner:  # "set home assistant up on a Raspberry Pi"
            return None
        return await change(turn, name.lower(), value)

    pattern = rf"set (?:my )?(?!{unless})((?:{names})\b.{{0,80}})"
    return CommandSpec("set", pattern, run, help=("you", help), askable=False, follows_edits=math.inf)


async def set_timezone(turn: Turn, name: str, value: str) -> Outcome:
    person, timezone = turn.message.person, find_timezone(value)
    await turn.services.emit(TimezoneChanged(person, (await turn.profile()).timezone, timezone))
    await turn.records.of(PREFERENCES, person).put({"timezone": timezone})
    return say(f"Noted: your time zone is {literal(timezone)}, for briefings too.")


async def preferences(turn: Turn, argument: str) -> Outcome:
    return say(_list_preferences(turn.services, await turn.profile()), Audience.PRIVATE)


async def open_home(services: Services, action: Action) -> None:
    async def show() -> None:
        await post_notice(services, action.origin, await home_page(services, action.origin), Audience.HOME)

    services.background.start(show())


async def home_page(services: Services, viewer: Message) -> Reply:
    profile = await services.profile_of(viewer)
    sections = [
        "Ask me anything in a direct message, or mention me in a channel. Say `help` for my commands.",
        list_lessons(profile),
        *[await feature.home_section(viewer) for feature in services.features],
        _list_preferences(services, profile),
    ]
    return Reply("\n\n".join(filter(None, sections)))


def _list_preferences(services: Services, profile: Profile) -> str:
    lines = {"Time zone": literal(profile.timezone)}
    for feature in services.features:
        lines |= feature.preferences(profile)
    return "**Your preferences**\n\n" + "\n".join(f"- {label}: {value}" for label, value in lines.items())
