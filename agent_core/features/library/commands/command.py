"""The `library` command, which passes each of its verbs on."""

from agent_core.conversation import Audience, Reply
from agent_core.features.library.commands import removal
from agent_core.features.library.commands.audiences import audience_named
from agent_core.features.library.commands.overview import Overview
from agent_core.features.library.commands.parser import USAGE, Request, parse_request
from agent_core.features.library.commands.task import Task
from agent_core.features.library.commands.work import start
from agent_core.retrieval import LibraryError
from agent_core.retrieval.auto_sync import load_module
from agent_core.runtime.admins import is_follow_up, unless_admin
from agent_core.runtime.command_parser import CommandSpec, Slash, say
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.turn import Turn
from agent_core.settings import SetupError
from agent_core.text.markdown import literal


async def library(turn: Turn, argument: str) -> Outcome | None:
    """Every reply is private, since a collection's name or address can say what not everyone may know."""
    if not (request := parse_request(argument, turn.message.text)) or (not argument and await is_follow_up(turn)):
        return None
    if refusal := unless_admin(turn, "manage the library", in_terminal="footnote library"):
        return None if request.may_be_remark else refusal
    try:
        return await _run(turn, request)
    except SetupError as error:
        return Outcome(Reply(literal(turn.settings.redact(str(error))), failed=True), Audience.PRIVATE)


async def _run(turn: Turn, request: Request) -> Outcome | None:
    overview = await Overview.of(turn.services, turn.message)
    if request.may_be_remark and not overview.find(request.target):
        return None
    match request.verb, request.target:
        case "list", _:
            return say(await overview.describe(), Audience.PRIVATE).with_note("For the commands, say: library help")
        case "sync", "":
            if not overview.known:
                return say(await overview.describe(), Audience.PRIVATE)
            return await start(turn, Task(names=tuple(each.name for each in overview.known)))
        case _, "":
            return say(USAGE, Audience.PRIVATE)
        case "add", _:
            return await _add(turn, request, overview)
        case "sync", name:
            return await start(turn, Task(names=(overview.named(name).name,)))
        case "remove", name:
            return await removal.ask(turn, overview, overview.named(name))
        case _, name:
            return await removal.confirm(turn, overview, name)


async def _add(turn: Turn, request: Request, overview: Overview) -> Outcome:
    """Refuse at once whatever can be refused without reading the origin. The work decides again before it begins."""
    if request.mistake:
        raise LibraryError(request.mistake)
    await load_module("agent_core.features.library.commands.rules")
    from agent_core.features.library.commands.rules import checked_origin, plan_from_chat

    given = await checked_origin(request.target, turn.settings)
    audience, is_in_team = await audience_named(turn.services, turn.message, request.audience)
    task = Task(request.target, request.name, audience, is_in_team, request.about, request.most_pages)
    return await start(turn, task, plan_from_chat(given, task, overview).collection.name)


COMMANDS = (
    CommandSpec(
        "library", r"library(?::? ((?:list|status|help|add|sync|remove|delete|confirm)\b.*))?", library, askable=False,
        buttons={"remove_collection": removal.press},
        help=("admins", "`library`, `library add URL`, `library sync`, `library remove NAME`: manage the documents"),
        slash=Slash(
            "For admins: manage the library", ("command", "list, add URL, sync, or remove NAME"), private=True
        ),
    ),
)  # fmt: skip
