"""The core, as an adapter sees it."""

from dataclasses import dataclass, field

from agent_core.conversation import Message, NotStored, TurnLost
from tests.standins.loopback import until


@dataclass
class Receipt:
    key: str
    resumed: bool = False
    posts: tuple = ()
    state: str = ""
    lost: bool = False
    forgetful: bool = False  # its worker dies between each post and its record
    dies_at: int | None = None  # the number of posts whose recording is never stored

    async def confirm(self):
        if self.lost:
            raise TurnLost

    async def record(self, posts, state=""):
        await self.confirm()
        if len(posts) == self.dies_at:
            self.dies_at = None
            raise TurnLost
        if not self.forgetful:
            self.posts, self.state = posts, state

    def taken_over(self):
        self.lost = True
        return Receipt(self.key, True, self.posts, self.state)


@dataclass
class Core:
    """A `Receiver` that keeps what it is given."""

    events: list = field(default_factory=list)
    connections: int = 0
    replies: bool = True
    full: bool = False
    failures: int = 0  # so many more events are not stored
    refusals: int = 0

    async def receive(self, event):
        if self.full or self.failures:
            self.failures, self.refusals = max(self.failures - 1, 0), self.refusals + 1
            raise NotStored
        self.events.append(event)
        return self.replies

    async def started_in(self, servers):
        self.servers = dict.fromkeys(servers)

    async def joined(self, server, name):
        self.servers[server] = name

    def connected(self, platform):
        self.connections += 1

    async def next(self, happening=None):
        """The event that something causes, or else take the oldest one."""
        if not happening:
            await until(lambda: self.events)
            return self.events.pop(0)
        before = len(self.events)
        await happening
        return (await until(lambda: self.events[before:]))[0]

    async def heard(self, sent):
        found = await until(lambda: [e for e in self.events if isinstance(e, Message) and e.id == sent.id])
        return found[0]
