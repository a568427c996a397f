"""Random companies that have a chat and a service with permissions, judged by Footnote and by looking at everyone."""

import copy
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from agent_core.access import Readers
from agent_core.access.document_permissions import ANYONE, Permissions
from agent_core.access.people import People
from agent_core.documents.readers import Document, Passage
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.permission_sync import refresh_permissions
from tests.access.worlds import Company, Server
from tests.retrieval.services.fake import COLLECTION, FakeService, File

GROUPS = [f"group:g{number}" for number in range(4)]
DOMAINS = ("acme.com", "acme.com", "acme.com", "mail.acme.com", "example.org")


class Firm:
    """A chat, with its people's accounts in a service and the operator's people file."""

    def __init__(self, rng, kind):
        self.rng, self.chat = rng, kind(rng)
        everyone = self.chat.everyone
        self.addresses = {person: f"p{n}@{rng.choice(DOMAINS)}" for n, person in enumerate(everyone)}
        self.logins = {person: f"github:p{n}" for n, person in enumerate(everyone) if rng.random() < 0.3}
        self.identities = {person: {login} for person, login in self.logins.items()}
        self.role_groups = {}
        (self._match_on_slack if kind is Company else self._match_on_discord)()
        self.service = FakeService({f"d{n}": File(self._permissions()) for n in range(6)})
        self.service.groups = {group: self._some_principals() for group in GROUPS}

    def _map(self, person):
        self.identities.setdefault(person, set()).add(f"email:{self.addresses[person]}")

    def _match_on_slack(self):
        space = self.chat.space
        for person, address in [*self.addresses.items()]:
            space.emails[person] = self.rng.choice([address, address, address.upper()])
            if person in space.teams:  # another organisation claims the address of one of ours
                space.emails[person] = self.rng.choice([*self.addresses.values()])
            elif (chance := self.rng.random()) < 0.05:
                space.emails[person] = ""
            elif chance < 0.15:  # the profile holds someone else's, and the operator has put that right
                space.emails[person] = self.rng.choice([*self.addresses.values()])
                self._map(person)

    def _match_on_discord(self):
        for person in self.addresses:
            if self.rng.random() < 0.85:
                self._map(person)
        self.role_groups = {role: self.rng.choice(GROUPS) for role in self.chat.groups if self.rng.random() < 0.5}

    @property
    def people(self):
        identities = {person: frozenset(each) for person, each in self.identities.items()}
        return People(identities, {role: frozenset([group]) for role, group in self.role_groups.items()})

    def _some_principals(self):
        rng = self.rng
        share = rng.choice([0.1, 0.5, 0.9])
        people = [*(f"email:{each}" for each in self.addresses.values()), *self.logins.values()]
        wide = [*GROUPS, *{f"domain:{each}": 0 for each in DOMAINS}]
        return {each for each in people if rng.random() < share} | {each for each in wide if rng.random() < 0.15}

    def _permissions(self):
        if (chance := self.rng.random()) < 0.05:
            return Permissions.unreadable("It was refused.")
        first = [ANYONE] if chance < 0.15 else self._some_principals()
        restrictions = [self._some_principals() for _ in range(self.rng.choice([0, 0, 1, 2]))]
        return Permissions.of(first, *restrictions, expires_at=time.time() - 1 if chance > 0.97 else 0)

    def change(self):
        for title in self.rng.sample(sorted(self.service.files), 3):
            self.service.files[title] = File(self._permissions())
        for group in self.rng.sample(GROUPS, 2):
            self.service.groups[group] = self._some_principals()
        if self.rng.random() < 0.3:
            del self.service.files[self.rng.choice(sorted(self.service.files))]

    def may_open(self, service, person, title):
        def has(entry, seen=()):
            address = self.addresses[person]
            if entry in (ANYONE, f"email:{address}", f"domain:{address.split('@')[1]}", self.logins.get(person)):
                return True
            if any(group == entry and self.chat.is_in(person, role) for role, group in self.role_groups.items()):
                return True
            return entry not in seen and any(has(each, (*seen, entry)) for each in service.groups.get(entry, ()))

        if title not in service.files or service.files[title].permissions.expires_at:
            return False
        return all(any(map(has, layer)) for layer in service.files[title].permissions.layers)

    def is_known(self, readers, private):
        """Whether the platform lists these people, and each has an address that Footnote can believe."""
        chat = self.chat
        is_mapped = [any(each.startswith("email:") for each in self.identities.get(one, ())) for one in readers]
        if isinstance(chat, Server):
            return private and all(is_mapped) and all(map(chat.is_full, readers))
        has_address = [one not in chat.space.teams and chat.space.emails[one] for one in readers]
        return all(mapped or given for mapped, given in zip(is_mapped, has_address, strict=True))

    def question(self):
        """A message, whether its answer is private, and everyone who counts among that answer's readers."""
        chat, present = self.chat, []
        while not present:
            place = self.rng.choice([*chat.places, chat.lair, None])
            present = [each for each in chat.everyone if not place or chat.sees(each, place)]
        asker, private = self.rng.choice(present), not place or self.rng.random() < 0.25
        readers = [each for each in present if each == asker or not (private or chat.sees_all(each))]
        return chat.message(asker, place), private, readers


async def compare(library, kind, count, seed=0):
    """Counts of (a search found it, it was safe), for each document before and after a change, in `count` companies.

    One refresh in four fails part of the way. What is found then must be safe either before or after the change.
    """
    rng, outcomes, index = random.Random(seed), Counter(), library.index
    for _ in range(count):
        firm = Firm(rng, kind)
        service, titles = firm.service, sorted(firm.service.files)
        index.remove(COLLECTION.name)
        index.save(COLLECTION)
        for title in titles:
            index.put(COLLECTION.name, f"id-{title}", "", "1", Document(title, (Passage("budget"),)))
        for is_changed in (False, True):
            states = [service]
            if is_changed:
                before = copy.deepcopy(service)
                firm.change()
                if rng.random() < 0.25:
                    service.fails_after, states = rng.randrange(9), [service, before]
            with suppress(OriginDown):
                await refresh_permissions(index.permissions, service.connector()(COLLECTION, None), lambda _: None)
            message, private, readers = firm.question()
            listing = replace(index.listing(), people=firm.people)
            scope = await listing.scope(Readers.of(firm.chat, message, firm.chat.homes, private=private))
            found = {hit.title for hit in await library.search("budget", scope)}
            for title in titles:
                safe = [all(firm.may_open(state, person, title) for person in readers) for state in states]
                if title not in found and all(safe) and len(states) == 1 and firm.is_known(readers, private):
                    assert message.thread.channel == firm.chat.lair, "it was denied for no reason"
                outcomes[title in found, any(safe) if title in found else all(safe)] += 1
    return outcomes
