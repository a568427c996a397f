"""The interface between the runtime and a feature. docs/features.md shows how to write one."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from agent_core.conversation import Message
from agent_core.retrieval.supplements import Supplement
from agent_core.runtime.command_parser import CommandSpec, Slash
from agent_core.runtime.events import FeatureEvent
from agent_core.runtime.records import Kind
from agent_core.runtime.records.profiles import Profile
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import ThreadState
from agent_core.settings import Settings
from agent_core.tools import Tool, open_tools

if TYPE_CHECKING:
    from agent_core.runtime.reply_policy import ReplyPolicy
    from agent_core.runtime.services import Services
    from agent_core.runtime.turn import Turn
    from agent_core.runtime.turn_policy import TurnPolicy


@dataclass(frozen=True, slots=True)
class Job:
    """Background work that each worker runs until it stops. It is started again if the store fails under it."""

    run: Callable[[], Awaitable[None]]
    in_one_shot: bool = False  # it also runs in a process that answers one question and ends, as `footnote ask` does


class Feature:
    """A feature subclasses this, and overrides only what it needs.

    The dispatcher and the worker each have their own instance, and may be in different processes. State that both need
    belongs in the store.
    """

    commands: ClassVar[Sequence[CommandSpec]] = ()
    kinds: ClassVar[Sequence[Kind[Any]]] = ()  # what it stores; `forget me` and the privacy page use this list
    # The names of the tools that only some turns get, each with the sentence that `help` says of it, if any.
    turn_tools: ClassVar[Mapping[str, str]] = {}

    def __init__(self, services: Services) -> None:
        self.services = services

    @classmethod
    @asynccontextmanager
    async def open_tools(cls, settings: Settings) -> AsyncIterator[Sequence[Tool]]:
        """The tools that work without a turn, for programs and `footnote tool`. Turns get those not in `turn_tools`."""
        yield ()

    def jobs(self) -> Sequence[Job]:
        return ()

    def supplements(self) -> Sequence[Supplement]:
        """Passages of this feature's own, which `search_library` finds beside the library's documents."""
        return ()

    async def on_event(self, event: FeatureEvent) -> None:
        """React to something in `events.py`. After a crash the same event may come again."""

    async def reply_policy(self, message: Message, state: ThreadState) -> ReplyPolicy | None:
        """Rules that replace the usual ones for whether a new message gets a reply."""
        return None

    async def classify(self, message: Message) -> Message:
        """Return a message whose turn is starting, with its `kind` changed if this feature handles it."""
        return message

    def turn_policy(self, turn: Turn) -> TurnPolicy | None:
        """This feature's part in one turn, if it has any."""
        return None

    async def explain(self, message: Message, outcome: Outcome) -> Outcome:
        """Change what `why` shows to the message's author, or where it is shown."""
        return outcome

    def preferences(self, profile: Profile) -> Mapping[str, str]:
        """Lines for the `preferences` command, as Markdown under their labels."""
        return {}

    async def home_section(self, viewer: Message) -> str:
        """Markdown for the home tab of the message's author."""
        return ""

    async def digest_section(self, admin: Message, days: int) -> str:
        """Markdown on the last `days` days, for the digest of the message's author, with only what they may read."""
        return ""


@dataclass(frozen=True)
class Registry:
    """The features that are loaded, and all that they declare."""

    features: tuple[type[Feature], ...]

    @cached_property
    def commands(self) -> Sequence[CommandSpec]:
        return [command for feature in self.features for command in feature.commands]

    @cached_property
    def slash_commands(self) -> Mapping[str, Slash]:
        return {command.name: command.slash for command in self.commands if command.slash}

    @cached_property
    def buttons(self) -> Mapping[str, CommandSpec]:
        """The command that each button belongs to, by `Button.action`."""
        return {action: command for command in self.commands for action in command.buttons}

    @cached_property
    def kinds(self) -> Sequence[Kind[Any]]:
        return [kind for feature in self.features for kind in feature.kinds]

    @cached_property
    def turn_tools(self) -> Mapping[str, str]:
        return {name: sentence for feature in self.features for name, sentence in feature.turn_tools.items()}

    @asynccontextmanager
    async def open_tools(self, settings: Settings) -> AsyncIterator[list[Tool]]:
        """The built-in tools, the features', the team's own and those of MCP servers. Raises `SetupError`."""
        async with AsyncExitStack() as stack:
            opened = [await stack.enter_async_context(feature.open_tools(settings)) for feature in self.features]
            from_features = [tool for tools in opened for tool in tools]
            yield await stack.enter_async_context(open_tools(settings, from_features, self.turn_tools))
