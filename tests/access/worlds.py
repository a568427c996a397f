"""Random servers and workspaces, each judged by the audience rule and by looking at every person.

Discord's rights are worked out here by discord.py, independently of `bots.discord.permissions`.
"""

import random
from collections import Counter
from types import SimpleNamespace

import discord

from agent_core.access import ACL, PUBLIC, TEAM, AudienceGate, Readers
from agent_core.conversation import Author, Message, ThreadId
from agent_core.retrieval import Collection
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.overlaps import overlaps_among
from agent_core.retrieval.restrictions import Restrictions
from bots.discord.access import DiscordAccess
from bots.discord.rest import DiscordRefusal
from bots.slack.access import SlackAccess
from bots.slack.api import Identity
from bots.slack.lookup_cache import LookupCache
from bots.slack.rate_limit import RateLimits
from tests.standins.discord import world as w
from tests.standins.discord.guild import Guild
from tests.standins.discord.rules import Refusal
from tests.standins.slack.membership import BOT_USER, Conversation
from tests.standins.slack.membership import TEAM as WORKSPACE
from tests.standins.slack.server import SCOPES
from tests.standins.slack.workspace import Workspace


class Server(Guild):
    """The stand-in's routes, called with no network between."""

    def __init__(self, rng, crowd=0):
        world = self.world = w.World()
        self.calls = 0

        def some(*bits, share):
            return sum(bit for bit in bits if rng.random() < share)

        world.everyone = some(w.VIEW, w.HISTORY, w.CONNECT, share=0.9)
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
        self.places.append(voice := world.channel("voice", w.VOICE))
        self.guest, self.stranger = (world.user(name)["id"] for name in ("guest", "stranger"))
        self.voice, self.lair = voice, world.new_id()  # the one channel that the guest sees, and the stranger's own
        world.left.add(self.stranger)
        self.people += [world.user(f"extra{number}")["id"] for number in range(crowd)]
        self.access = DiscordAccess(self, w.SERVER, self._application)
        self.groups, self.homes = [*world.roles, w.SERVER], {w.SERVER}
        self.everyone = [*self.people, self.guest, self.stranger]
        state = discord.Client(intents=discord.Intents.none())._connection
        self._guild = discord.Guild(data=world.server() | {"members": [], "threads": []}, state=state)

    async def _application(self):
        return SimpleNamespace(bot=w.BOT)

    def team(self, message):
        return self.access

    def space_of(self, channel):
        raise NotImplementedError

    def guild_member(self, server, person):
        return super().guild_member(server, person) | {"flags": 1 << 4 if person == self.guest else 0}

    def seen_channel(self, channel):
        if channel not in self.world.channels:
            raise Refusal(404, 10003, "Unknown Channel")
        return self.world.described(channel)

    async def call(self, method, path):
        self.calls += 1
        kind, *names = path.strip("/").split("/")
        routes = {"guilds": (self.guild, self.guild_member), "channels": (self.seen_channel, self.thread_member)}
        whole, member = routes[kind]
        route = member if len(names) > 1 else whole
        try:
            return route(*names[::2])
        except Refusal as refusal:
            raise DiscordRefusal(refusal.status, 0, "") from None

    def sees(self, person, place, history=False):
        if person in (self.guest, self.stranger) or place == self.lair:
            return (person, place) in ((self.guest, self.voice), (self.stranger, self.lair))
        found = self.world.channels[place]
        member = discord.Member(data=self.guild_member(w.SERVER, person), guild=self._guild, state=self._guild._state)
        held = self._guild.get_channel(int(found.get("parent_id", place))).permissions_for(member)
        invited = found["type"] != w.PRIVATE_THREAD or held.manage_threads or person in self.world.thread_members[place]
        can_open = held.read_message_history and (held.connect or place != self.voice)
        return held.view_channel and invited and (can_open or not history)

    def is_full(self, person):
        return person in self.people

    def is_in(self, person, group):
        return self.is_full(person) and (group == w.SERVER or group in self.world.held[person])

    def sees_all(self, person):
        held = [self.world.everyone, *(self.world.roles[role] for role in self.world.held[person])]
        return self.is_full(person) and any(rights & w.ADMINISTRATOR for rights in held)

    def message(self, asker, place):
        """With no place, a direct message."""
        thread = self.thread(place) if place else ThreadId("discord", "", "1")
        author = Author(asker, guest=asker == self.guest and bool(place))
        return Message("1", thread, author, "", 0, direct=not place)

    def thread(self, place):
        if place == self.lair:
            return ThreadId("discord", "900000000000000009", place, "1")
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
        for person in self.people[: len(self.people) - crowd]:
            if rng.random() < 0.1:
                space.user_flags[person][rng.choice(["deleted", "is_bot"])] = True
        for number in range(2):
            space.groups[f"S{number}"] = [each for each in self.people if self.is_full(each) and rng.random() < 0.6]
        self.stranger = space.named("U", "stranger")  # of the other organisation, where a shared channel is public
        space.teams[self.stranger] = "T0OTHER"
        self.groups, self.homes, self.lair = [*space.groups], {WORKSPACE}, None
        self.everyone = [each for each in (*self.people, self.stranger) if self._is_person(each)]
        self.rate_limits, self.lookup_cache = RateLimits(), LookupCache()
        self.access = SlackAccess(self)

    async def identity(self):
        return Identity(WORKSPACE, BOT_USER, "B")

    async def call(self, method, arguments):
        self.calls += 1
        return getattr(self.space, method.replace(".", "_"))(**arguments)

    def team(self, message):
        return self.access

    def space_of(self, channel):
        raise NotImplementedError

    def _is_person(self, person):
        return not {"deleted", "is_bot"} & self.space.user_flags[person].keys()

    def is_full(self, person):
        flags = self.space.user_flags[person]
        return not ({"is_restricted", "is_ultra_restricted"} & flags.keys() or person in self.space.teams)

    def is_in(self, person, group):
        return person in self.space.groups[group]

    def sees_all(self, person):
        return False

    def sees(self, person, place, history=False):
        found = self.space.conversations[place]
        if person == self.stranger:
            return found.flags["is_ext_shared"]
        return person in found.members or (self.is_full(person) and found.kind == "public_channel")

    def message(self, asker, place):
        """With no place, a direct message."""
        return Message("1", self.thread(place or f"D{asker}"), Author(asker), "", 0, direct=not place)

    def thread(self, place):
        return ThreadId("slack", WORKSPACE, place, "1.0")


async def judged(world, asker, source, destination, private):
    message = world.message(asker, destination)
    return bool(await AudienceGate(world.access, message, private=private).admit(source))


async def compare(kind, count, seed=0):
    """Counts of (the gate allowed it, it was safe), for one question about a channel in each of `count` worlds."""
    rng, outcomes = random.Random(seed), Counter()
    while outcomes.total() < count:
        world = kind(rng)
        source, destination = rng.sample(world.places, 2)
        if readers := [person for person in world.everyone if world.sees(person, destination)]:
            asker, private = rng.choice(readers), rng.random() < 0.25
            safe = all(world.sees(person, source, history=True) for person in ([asker] if private else readers))
            outcomes[await judged(world, asker, source, destination, private), safe] += 1
    return outcomes


def random_library(rng, world):
    """Three collections, of which the last lies inside the first. Some are restricted by a channels file."""

    def audience():
        ids = rng.sample([*world.places, *world.groups, *world.people[:2], TEAM], rng.randint(1, 3))
        return ACL.of(*rng.choice([[PUBLIC], [TEAM], ids, ids]))

    roots = {"wiki": "/wiki", "faq": "/faq", "pay": "/wiki/pay"}
    collections = [Collection(name, "folder", root, root=root, audience=audience()) for name, root in roots.items()]
    channels = {world.thread(place).channel for place in rng.sample(world.places, 2)}
    only_in = {name: frozenset(channels) for name in roots if rng.random() < 0.15}
    overlaps = [*overlaps_among(collections)]
    return Listing("", 0, collections, frozenset(roots), (), Restrictions(only_in), overlaps)


def is_listed(world, person, entry):
    if entry in world.places:
        return world.sees(person, entry, history=True)
    if entry in world.groups:
        return world.is_in(person, entry)
    return entry in (PUBLIC, person) or (entry == TEAM and world.is_full(person))


async def compare_collections(kind, count, seed=0):
    """Counts of (it was in the scope, it was safe), for each of four documents in each of `count` worlds.

    The asker is a member, a guest, an outsider or a stranger, and asks in a channel, privately there, or directly.
    """
    rng, outcomes = random.Random(seed), Counter()
    # Each document as its collection has it, with every collection that holds it.
    documents = {
        ("wiki", "a.md"): ["wiki"],
        ("faq", "a.md"): ["faq"],
        ("wiki", "pay/a.md"): ["wiki", "pay"],
        ("pay", "a.md"): ["wiki", "pay"],
    }
    while outcomes.total() < count * len(documents):
        world = kind(rng)
        place, listing = rng.choice([*world.places, world.lair, None]), random_library(rng, world)
        if not (present := [each for each in world.everyone if not place or world.sees(each, place)]):
            continue
        asker, private = rng.choice(present), not place or rng.random() < 0.25
        message = world.message(asker, place)
        scope = await listing.scope(Readers.of(world, message, world.homes, private=private))
        readers = [each for each in present if each == asker or not (private or world.sees_all(each))]
        safe = {
            each.name: message.thread.channel in listing.restrictions.only_in.get(each.name, [message.thread.channel])
            and all(any(is_listed(world, person, entry) for entry in each.audience.entries) for person in readers)
            for each in listing.collections
        }
        for document, holders in documents.items():
            outcomes[scope.covers(*document), all(safe[name] for name in holders)] += 1
    return outcomes
