"""`Services`: the settings, the store, the platforms and the features, as every part of the runtime reaches them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from agent_core.access import Readers
from agent_core.conversation import Message, Platform, ThreadId
from agent_core.conversation.team import Team, team_of
from agent_core.models import Model
from agent_core.models.prices import Prices
from agent_core.retrieval import Library
from agent_core.runtime.background import BackgroundTasks
from agent_core.runtime.command_parser import Command, parse_command
from agent_core.runtime.events import FeatureEvent
from agent_core.runtime.feature import Feature, Registry
from agent_core.runtime.metrics import Metrics
from agent_core.runtime.records import Records
from agent_core.runtime.records.home_servers import HomeServers
from agent_core.runtime.records.profiles import Profile, profile_of
from agent_core.settings import Settings
from agent_core.settings.channels import ChannelRules, read_channels
from agent_core.store import Inbox, Store
from agent_core.telemetry import Telemetry

TERMINAL = "terminal"  # the platform on which the asker is the operator


@dataclass(frozen=True)
class Services:
    settings: Settings
    store: Store
    inbox: Inbox
    platforms: Mapping[str, Platform]
    registry: Registry
    metrics: Metrics = field(default_factory=Metrics)
    background: BackgroundTasks = field(default_factory=BackgroundTasks)
    telemetry: Telemetry = field(default_factory=Telemetry)
    model: Model | None = None  # only in a worker, for its jobs. A turn uses its own, which is metered.

    @cached_property
    def records(self) -> Records:
        return Records(self.store, self.settings.retention)

    @cached_property
    def channels(self) -> Mapping[str, ChannelRules]:
        return read_channels(self.settings)

    @cached_property
    def library(self) -> Library:
        return Library(self.settings, lambda: [each for feature in self.features for each in feature.supplements()])

    @cached_property
    def home_servers(self) -> HomeServers:
        return HomeServers(self.records, self.settings)

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.settings)

    @cached_property
    def features(self) -> Sequence[Feature]:
        return [feature(self) for feature in self.registry.features]

    async def emit(self, event: FeatureEvent) -> None:
        for feature in self.features:
            await feature.on_event(event)

    def parse_command(self, message: Message) -> Command | None:
        return parse_command(message, self.registry.commands)

    def channel_of(self, thread: ThreadId) -> ChannelRules:
        return self.channels.get(thread.channel) or ChannelRules()

    def platform_of(self, thread: ThreadId) -> Platform:
        return self.platforms[thread.platform]

    def team_of(self, message: Message) -> Team | None:
        return team_of(self.platform_of(message.thread), message)

    async def profile_of(self, message: Message) -> Profile:
        """Return its author's profile, using the time zone that the platform reports unless they have set one."""
        described = await self.platform_of(message.thread).describe(message)
        return await profile_of(self.records, described, self.settings.timezone)

    def is_open_to_strangers(self, thread: ThreadId) -> bool:
        return self.platform_of(thread).open_to_strangers

    async def homes_of(self, thread: ThreadId) -> frozenset[str]:
        """The team's own servers, or its one workspace, on a thread's platform."""
        return await self.home_servers.ids() if self.is_open_to_strangers(thread) else frozenset([thread.space])

    async def readers_of(self, message: Message, *, private: bool = False) -> Readers:
        """Who will read the reply to a message. With `private`, that is its author alone."""
        thread = message.thread
        if thread.platform == TERMINAL:
            return Readers(channel=thread.channel, is_operator=True)
        homes = await self.homes_of(thread)
        return Readers.of(self.platform_of(thread), message, homes, private=private or message.is_private_reply)

    def offers(self, tool: str, thread: ThreadId | None) -> bool:
        """Whether the operator has left a tool switched on, both overall and in the thread's channel."""
        rules = thread and self.channels.get(thread.channel)
        return tool not in self.settings.disabled_tools and (not rules or rules.allows(tool))

    async def running_in(self, where: Message) -> Message | None:
        """Return the question that is being answered in the thread of `where`, or whose answer started that thread.

        At the top level of a channel, a private question by the author of `where` is preferred.
        """
        thread, lane = where.thread, self.platform_of(where.thread).lane
        own = replace(where, private=True).own_thread
        if own != thread and not thread.thread and (message := await self.inbox.first(lane, own)):
            return message
        if message := await self.inbox.first(lane, thread):
            return message
        message = await self.inbox.first(lane, ThreadId(thread.platform, thread.space, thread.channel))
        return message if message and message.offshoot == thread else None


def is_allowed(settings: Settings, message: Message) -> bool:
    return not blocking_allow_list(settings, message)


def blocking_allow_list(settings: Settings, message: Message) -> str:
    """Return the name of the setting that keeps a message out, or "" if none does.

    The list of channels does not apply to direct messages. For a direct message that belongs to no server, the sender's
    membership is checked later.
    """
    thread, named = message.thread, message.author.id in settings.allowed_people
    if thread.platform == TERMINAL:
        return ""
    if settings.allowed_people and not named:
        return "FOOTNOTE_ALLOWED_PEOPLE"
    if settings.allowed_servers and thread.space and thread.space not in settings.allowed_servers:
        return "FOOTNOTE_ALLOWED_SERVERS"
    in_channel = message.direct or {thread.channel, thread.thread} & {*settings.allowed_channels}
    return "FOOTNOTE_ALLOWED_CHANNELS" if settings.allowed_channels and not in_channel else ""
