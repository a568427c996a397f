"""Which channels may search which collections, from the `library` lists in the channels file.

The index stores these restrictions, so that every worker obeys them, whichever channels file it has.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from agent_core.retrieval.types import LibraryError, spelled_name
from agent_core.settings import SetupError
from agent_core.settings.channels import channel_id, parse_channels_file

OPEN = "*"  # in a channel's list: every collection that no list names


@dataclass(frozen=True, slots=True)
class Restrictions:
    """`[C1] library = ["pay"]` means that pay is `only_in` C1, and that C1 is `closed` to every other collection."""

    only_in: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by collection: the channels that may use it
    closed: frozenset[str] = frozenset()  # the channels that get only the collections that they name

    @classmethod
    def listed(cls, lists: Mapping[str, Sequence[str]]) -> "Restrictions":
        """Build them from each channel's `library` list, as the operator typed it."""
        only_in: dict[str, frozenset[str]] = {}
        closed = set()
        for key, typed in lists.items():
            channel, names = channel_id(key), {name.strip() for name in typed}
            for name in map(spelled_name, names - {OPEN}):
                only_in[name] = only_in.get(name, frozenset()) | {channel}
            if OPEN not in names:
                closed.add(channel)
        return cls(only_in, frozenset(closed))

    @classmethod
    def read(cls, path: Path | None) -> "Restrictions":
        """Read them from the channels file. If two tables name one channel, both lists count.

        Any mistake in the file raises `LibraryError`, even one outside a `library` list: a misspelt key may have
        been meant to restrict a collection.
        """
        if not path:
            return cls()
        try:
            tables = parse_channels_file(path)
        except SetupError as error:
            raise LibraryError(str(error)) from None
        return cls.listed({key: rules.library for key, rules in tables.items() if rules.library is not None})

    @classmethod
    def from_json(cls, text: str) -> "Restrictions":
        stored = json.loads(text)
        only_in = {name: frozenset(channels) for name, channels in stored.get("only_in", {}).items()}
        return cls(only_in, frozenset(stored.get("closed", ())))

    def to_json(self) -> str:
        only_in = {name: sorted(channels) for name, channels in self.only_in.items()}
        return json.dumps({"only_in": only_in, "closed": sorted(self.closed)})

    def allows(self, collection: str, channel: str) -> bool:
        if collection in self.only_in:
            return channel in self.only_in[collection]
        return channel not in self.closed

    def narrowed_by(self, other: "Restrictions") -> "Restrictions":
        """What both allow. A worker cannot tell an old file from a new one, so a file alone never opens anything."""
        only_in = {}
        for name in {*self.only_in, *other.only_in}:
            channels = self.only_in.get(name, frozenset()) | other.only_in.get(name, frozenset())
            only_in[name] = frozenset(each for each in channels if self.allows(name, each) and other.allows(name, each))
        return Restrictions(only_in, self.closed | other.closed)

    def to_store_with(self, written: "Restrictions", known: Collection[str]) -> "Restrictions":
        """These restrictions plus those `written` in a file. A channel that lists an unknown name is not closed."""
        narrowed = self.narrowed_by(written).only_in
        doubtful = frozenset[str]().union(*(written.only_in[name] for name in written.unknown(known)))
        only_in = {**self.only_in, **{name: narrowed[name] for name in written.only_in}}
        return Restrictions(only_in, self.closed | (written.closed - doubtful))

    def with_channels(self, collection: str, channels: frozenset[str]) -> "Restrictions":
        return replace(self, only_in={**self.only_in, collection: channels})

    def unknown(self, known: Collection[str]) -> list[str]:
        """The restricted names that match no known collection."""
        return sorted(name for name in self.only_in if name not in known)

    def as_probably_meant(self, known: Collection[str], unrestricted: Collection[str]) -> "Restrictions":
        """A copy in which each unknown name also restricts the collection that it seems to be a misspelling of."""
        guesses = {
            meant: self.only_in[name]
            for name in self.unknown(known)
            for meant in get_close_matches(name, unrestricted, n=1)
        }
        return replace(self, only_in={**guesses, **self.only_in})
