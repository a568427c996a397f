"""`People` matches people in the chat to their accounts in other services, by their address and the people file."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from agent_core.access.document_permissions import principal
from agent_core.conversation.access import STRANGER, Reader
from agent_core.settings import SetupError
from agent_core.settings.field_types import FINDING_IDS
from agent_core.text.decoding import decoded

_MOST_REMEMBERED = 20_000  # people
_CHAT_ID = re.compile(r"(?:<@!?)?([UW](?=[A-Z]*\d)[A-Z0-9]{2,}|[0-9]{15,20})(?:(?:\|.*)?>)?")
_ROLE = re.compile(r"(?:<@&)?([0-9]{15,20})>?")
_ADDRESS = re.compile(r"(?i)(?:mailto:|[^<>@]*<)?([^\s@<>,;:]+@[^\s@<>,;:]+\.[^\s@<>,;:]+)>?")
_ACCOUNT = re.compile(r"(?i)(github|confluence): *@?([^\s,;]+)")
_EXAMPLE = 'Under [people], write lines like U012AB3CD = ["ann@example.com", "github:ann"]: see docs/connectors.md.'


def chat_id(typed: str) -> str:
    """The id of a person on Slack or Discord, which may be a pasted mention. Empty if it is none."""
    return found[1] if (found := _CHAT_ID.fullmatch(typed.strip().upper())) else ""


def identity(typed: str) -> str:
    """The principal for an e-mail address, `github:LOGIN` or `confluence:ID`. Empty if it is none of these."""
    if found := _ACCOUNT.fullmatch(typed.strip()):
        return principal(found[1].lower(), found[2])
    return principal("email", found[1]) if (found := _ADDRESS.fullmatch(typed.strip())) else ""


@dataclass(frozen=True, eq=False)
class People:
    identities: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by chat id, or by an address's principal
    groups: Mapping[str, frozenset[str]] = field(default_factory=dict)  # what the holders of each Discord role are in

    @classmethod
    def read(cls, path: Path | None) -> Self:
        """Read the people file. Raises `SetupError`."""
        if not path:
            return cls()
        try:
            if (text := decoded(path.read_bytes())) is None:
                raise ValueError("it is not text")
            tables = tomllib.loads(text)
        except (OSError, ValueError) as error:
            quoting = "Put addresses and groups' names in straight quotes."
            raise SetupError(f"FOOTNOTE_PEOPLE_FILE: {path} could not be read as TOML: {error}. {quoting}") from None
        try:
            return cls(*_parsed(tables))
        except ValueError as error:
            raise SetupError(f"FOOTNOTE_PEOPLE_FILE: {path}: {error}") from None

    @property
    def chat_ids(self) -> list[str]:
        return sorted(filter(chat_id, self.identities))

    def with_stranger_as(self, identity: str) -> Self:
        """A copy that takes `STRANGER` for this person, to show the operator what the services share with them."""
        return replace(self, identities={**self.identities, STRANGER.id: frozenset([identity])})

    @cached_property
    def principals(self) -> Callable[[Reader], frozenset[str]]:
        """Gives all that a reader is known as. It remembers that, since the same people are in many channels."""
        return lru_cache(_MOST_REMEMBERED)(self._principals)

    def _principals(self, reader: Reader) -> frozenset[str]:
        """An address in the file replaces the one in their profile."""
        own = self.identities.get(reader.id, frozenset())
        if reader.email and not any(each.startswith("email:") for each in own):
            own |= {principal("email", reader.email)}
        return self._with_aliases(own).union(*(self.groups.get(role, ()) for role in reader.roles))

    def _with_aliases(self, identities: frozenset[str]) -> frozenset[str]:
        """These identities, those that the file gives to their addresses, and the domains of all the addresses."""
        known = identities.union(*(self.identities.get(each, ()) for each in identities))
        return known | {principal("domain", each.rpartition("@")[2]) for each in known if each.startswith("email:")}


def _parsed(tables: Mapping[str, object]) -> tuple[dict[str, frozenset[str]], dict[str, frozenset[str]]]:
    identities: dict[str, frozenset[str]] = {}
    groups: dict[str, frozenset[str]] = {}
    for name, table in tables.items():
        if name.lower() not in ("people", "groups") or not isinstance(table, dict):
            raise ValueError(f"{name} is not [people] or [groups]. {_EXAMPLE}")
        for key, value in table.items():
            if isinstance(value, dict):
                raise ValueError(f"put the name that begins with {key} in quotes, since it holds a dot.")
            values = [str(each) for each in (value if isinstance(value, list) else [value])]
            if name.lower() == "people":
                person = _person(key)
                identities[person] = identities.get(person, frozenset()).union(_identity(key, each) for each in values)
            else:
                groups |= {role: groups.get(role, frozenset()) | {_group(key)} for role in map(_role, values)}
    return identities, groups


def _person(key: str) -> str:
    if not (person := chat_id(key)) and not (person := identity(key)).startswith("email:"):
        raise ValueError(f"{key} is neither a person's id nor an e-mail address. {FINDING_IDS}.")
    return person


def _identity(key: str, value: str) -> str:
    if not (found := identity(value)):
        raise ValueError(f"for {key}, “{value}” is not one e-mail address, github:LOGIN or confluence:ID. {_EXAMPLE}")
    return found


def _group(key: str) -> str:
    found = re.fullmatch(r"(?is)\s*(group|domain):(.*)", key)
    return principal(found[1].lower(), found[2]) if found else principal("group", key)


def _role(value: str) -> str:
    if not (found := _ROLE.fullmatch(value.strip())):
        raise ValueError(f"{value} is not the id of a Discord role. {FINDING_IDS}.")
    return found[1]
