"""The permissions that a service such as Drive gives each document, and which of them cover a whole audience.

A principal is a string that says whom a permission is for, such as `email:ann@example.com`. Make one with the functions
below. A person has several: their address, its domain, their accounts, and every group that holds one of those.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import or_
from string import ascii_lowercase, ascii_uppercase
from typing import Self

from agent_core.conversation.access import Reader

_MOST_AUDIENCES = 32  # whose results are remembered
ANYONE = "anyone"  # needs no login
# `str.lower` would also turn signs such as the kelvin's into plain letters, and so make two addresses one.
_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


def principal(kind: str, name: str) -> str:
    """`kind` is `email`, `domain`, `group`, or a service's name for one of its accounts, such as `github`."""
    return f"{kind}:{name.strip().translate(_LOWER)}"


def shown(principals: Iterable[str]) -> list[str]:
    """Principals as an operator types them."""
    return sorted(each.removeprefix("email:") for each in principals)


@dataclass(frozen=True, slots=True)
class Permissions:
    """Who may read one document: a person who has a principal in every layer.

    A Confluence page has a layer for its space, and one for each restriction on it or above it.
    """

    layers: frozenset[frozenset[str]]
    expires_at: float = 0  # when the first grant runs out. The document is then withheld until it is looked at again.
    problem: str = ""  # why they could not be read, in which case nobody may

    @classmethod
    def of(cls, first: Iterable[str], *others: Iterable[str], expires_at: float = 0) -> Self:
        return cls(frozenset(map(frozenset, (first, *others))), expires_at)

    @classmethod
    def unreadable(cls, problem: str) -> Self:
        return cls(frozenset([frozenset()]), problem=problem)

    @classmethod
    def from_json(cls, text: str) -> Self:
        layers, expires_at, problem = json.loads(text)
        return cls(frozenset(map(frozenset, layers)), expires_at, problem)

    def to_json(self) -> str:
        """Equal permissions give equal text."""
        return json.dumps([sorted(map(sorted, self.layers)), float(self.expires_at), self.problem])

    def has_expired(self, now: float) -> bool:
        return 0 < self.expires_at <= now


@dataclass(frozen=True, slots=True)
class Group:
    """A principal that others also have: a group's members, or the address of an account's owner. Groups may nest."""

    name: str
    members: frozenset[str] = frozenset()
    problem: str = ""  # why its members could not be listed, for the operator


class PermissionTable:
    """One collection's distinct permissions, by id, and the groups that they name. A change makes a new table."""

    def __init__(self, permissions: Mapping[int, Permissions], groups: Collection[Group]) -> None:
        self.permissions, self.groups = permissions, groups
        self._holders: dict[str, list[str]] = defaultdict(list)
        for group in groups:
            for member in group.members:
                self._holders[member].append(group.name)
        self._expiring = {id: each for id, each in permissions.items() if each.expires_at}
        self.public = self.open_to_all([()])
        self.open_to_readers = lru_cache(_MOST_AUDIENCES)(self._open_to_readers)

    @property
    def principals(self) -> frozenset[str]:
        """Everyone whom a permission or a group names."""
        layers = (layer for each in self.permissions.values() for layer in each.layers)
        return frozenset(self._holders).union(*layers)

    def expired(self, now: float) -> set[int]:
        return {id for id, each in self._expiring.items() if each.has_expired(now)}

    def open_to_all(self, people: Iterable[Iterable[str]]) -> frozenset[int]:
        """The ids of the permissions that let in every one of these people, each given by their own principals."""
        masks = self._masks(people)
        if not (everyone := masks[ANYONE]):
            return frozenset()
        of_everyone = {each for each, mask in masks.items() if mask == everyone}

        def covers_everyone(layer: frozenset[str]) -> bool:
            return not of_everyone.isdisjoint(layer) or reduce(or_, map(masks.__getitem__, layer), 0) == everyone

        return frozenset(id for id, each in self.permissions.items() if all(map(covers_everyone, each.layers)))

    def with_groups(self, principals: Iterable[str]) -> frozenset[str]:
        """One person's principals, with every group that they are in."""
        return frozenset(self._masks([principals]))

    def _open_to_readers(
        self, readers: frozenset[Reader], principals_of: Callable[[Reader], Iterable[str]]
    ) -> frozenset[int]:
        return self.open_to_all(map(principals_of, readers))

    def _masks(self, people: Iterable[Iterable[str]]) -> dict[str, int]:
        """Who has each principal, as a number with one bit for each person. That makes a crowd as cheap as a person."""
        masks: dict[str, int] = defaultdict(int, {ANYONE: 0})
        for number, principals in enumerate(people):
            bit = 1 << number
            for each in (ANYONE, *principals):
                masks[each] |= bit
        grown = set(masks)
        while grown:
            members, grown = grown, set()
            for member in members:
                for group in self._holders.get(member, ()):
                    if (mask := masks[group] | masks[member]) != masks[group]:
                        masks[group] = mask
                        grown.add(group)
        return masks
