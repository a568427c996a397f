"""Random servers and workspaces, each judged by the gate and by looking at every member.

Discord's rights are worked out here by discord.py, apart from the gate's own arithmetic.
"""

import random
from collections import Counter
from types import SimpleNamespace

import discord

from agent_core.access import AudienceGate
from agent_core.conversation import Author, Message, ThreadId
from bots.discord.access import DiscordAccess
from bots.discord.rest import DiscordRefusal
from bots.slack.access import SlackAccess
from bots.slack.allowance import Allowances
from bots.slack.api import Identity
from bots.slack.lookups import SharedLookups
from tests.standins.discord import world as w
from tests.standins.discord.guild import Guild
from tests.standins.discord.rules import Refusal
from tests.standins.slack.membership import BOT_USER, TEAM, Conversation
from tests.standins.slack.server import SCOPES
from tests.standins.slack.workspace import Workspace


class Server(Guild):
    """The stand-in's routes, called with no network between."""

    def __init__(self, rng, crowd=0):
        world = self.world = w.World()
        self.calls = 0

        def some(*bits, share):
            return sum(bit for bit in bits if rng.random() < share)

        world.everyone = some(w.VIEW, w.HISTORY, share=0.9)
        for _ in range(rng.randrange(5)):
            world.roles[world.new_id()] = some(w.VIEW, w.HISTORY, share=0.4) | some(
                w.ADMINISTRATOR, w.MANAGE_THREADS, share=0.1
            )
        self.people = [world.user(f"person{number}")["id"] for number in range(rng.randrange(2, 12))]
        for person in self.people:
            world.held[person] = {role for role in world.roles if rng.random() < 0.4}
        self.places = [world.channel(name, w.TEXT) for name in ("a", "b", "c")]
        for channel in self.places:
            for holder in (w.SERVER, *world.roles, *self.people[:3]):
                if rng.random() < 0.25:
                    allow = some(w.VIEW, w.HISTORY, share=0.5)
                    world.overwrites[channel][holder] = (allow, some(w.VIEW, w.HISTORY, share=0.5) & ~allow)
        for kind in (w.THREAD, w.PRIVATE_THREAD):
            thread = world.thread(world.new_id(), rng.choice(self.places[:3]), "t", w.BOT)
            thread["type"] = kind
            world.thread_members[thread["id"]] = {w.BOT, *(one for one in self.people if rng.random() < 0.5)}
            self.places.append(thread["id"])
        self.people += [world.user(f"extra{number}")["id"] for number in range(crowd)]
        self.access = DiscordAccess(self, w.SERVER, self._application)
        state = discord.Client(intents=discord.Intents.none())._connection
        self._guild = discord.Guild(data=world.server() | {"members": [], "threads": []}, state=state)

    async def _application(self):
        return SimpleNamespace(bot=w.BOT)

    def seen_channel(self, channel):
        return self.world.described(channel)

    async def call(self, method, path):
        self.calls += 1
        kind, *names = path.strip("/").split("/")
        routes = {"guilds": (self.guild, self.guild_member), "channels": (self.seen_channel, self.thread_member)}
        try:
            return routes[kind][len(names) > 1](*names[::2])
        except Refusal as refusal:
            raise DiscordRefusal(refusal.status, 0, "") from None

    def sees(self, person, place, history=False):
        found = self.world.channels[place]
        member = discord.Member(data=self.guild_member(w.SERVER, person), guild=self._guild, state=self._guild._state)
        held = self._guild.get_channel(int(found.get("parent_id", place))).permissions_for(member)
        invited = found["type"] != w.PRIVATE_THREAD or held.manage_threads or person in self.world.thread_members[place]
        return held.view_channel and invited and (held.read_message_history or not history)

    def thread(self, place):
        parent = self.world.channels[place].get("parent_id")
        return ThreadId("discord", w.SERVER, parent or place, place if parent else "")


class Company:
    """The stand-in's Web API, called with no network between."""

    def __init__(self, rng, crowd=0):
        space = self.space = Workspace()
        space.scopes, self.calls = set(SCOPES), 0
        self.people = [space.named("U", f"person{number}") for number in range(rng.randrange(2, 12) + crowd)]
        for person in self.people[: len(self.people) - crowd]:
            if (chance := rng.random()) < 0.1:
                space.user_flags[person][rng.choice(["is_restricted", "is_ultra_restricted"])] = True
            elif chance < 0.15:
                space.teams[person] = "T0OTHER"
        self.places = [space.named("C", name) for name in "abcd"]
        for place in self.places:
            members = {person for person in self.people if rng.random() < 0.6}
            kind = rng.choice(["public_channel", "public_channel", "private_channel", "mpim"])
            shared = bool(members & space.teams.keys())
            space.conversations[place] = Conversation(kind, members | {BOT_USER}, {"is_ext_shared": shared})
        self.budgets, self.lookups = Allowances(), SharedLookups()
        self.access = SlackAccess(self)

    async def identity(self):
        return Identity(TEAM, BOT_USER, "B")

    async def call(self, method, arguments):
        self.calls += 1
        return getattr(self.space, method.replace(".", "_"))(**arguments)

    def sees(self, person, place, history=False):
        found, is_full = (
            self.space.conversations[place],
            not (self.space.user_flags[person] or person in self.space.teams),
        )
        return person in found.members or (is_full and found.kind == "public_channel")

    def thread(self, place):
        return ThreadId("slack", TEAM, place, "1.0")


async def judged(world, asker, source, destination, private):
    message = Message("1", world.thread(destination), Author(asker), "", 0)
    return bool(await AudienceGate(world.access, message, private=private).admit(source))


async def compare(kind, count, seed=0):
    """Counts of (the gate allowed it, it was safe), for one question in each of `count` worlds."""
    rng, outcomes = random.Random(seed), Counter()
    while outcomes.total() < count:
        world = kind(rng)
        source, destination = rng.sample(world.places, 2)
        if readers := [person for person in world.people if world.sees(person, destination)]:
            asker, private = rng.choice(readers), rng.random() < 0.25
            safe = all(world.sees(person, source, history=True) for person in ([asker] if private else readers))
            outcomes[await judged(world, asker, source, destination, private), safe] += 1
    return outcomes
