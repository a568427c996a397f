"""`ACL`, an access control list: who may read a document or a channel."""

import re
from dataclasses import dataclass

PUBLIC = "public"  # anyone whom Footnote answers
TEAM = "team"  # full members of the Slack workspace or of a home server: never guests or outsiders
SOURCE = "source"  # whoever may read each document in the service that it came from

# An id may be pasted as a mention: <#C012|payroll>, <!subteam^S012|@hr>, <@&123>.
_MENTION = re.compile(r"<(?:#|@[!&]?|!subteam\^)(\w+)(?:\|[^<>]*)?>", re.IGNORECASE)
_ID = re.compile(r"[CGSUW](?=[A-Z]*\d)[A-Z0-9]+|[0-9]{15,20}")


@dataclass(frozen=True, slots=True)
class ACL:
    """A person may read if they match any one entry.

    An entry is `PUBLIC`, `TEAM`, or the id of a person, a user group, a role, a server or a channel. A channel stands
    for everyone who can read it. `SOURCE` stands alone, and matches nobody here: each document has its own list.
    """

    entries: frozenset[str]

    @classmethod
    def of(cls, *entries: str) -> "ACL":
        return cls(frozenset(entries))

    @classmethod
    def parse(cls, typed: str) -> "ACL":
        """Read entries separated by commas or spaces. Raises `ValueError` with a message that says what is wrong."""
        entries = set()
        for word in re.findall(r"[^\s,;，\"'“”‘’]+", _MENTION.sub(r" \1 ", typed)):
            if word.lower() in (PUBLIC, TEAM, SOURCE):
                entries.add(word.lower())
            elif _ID.fullmatch(word.upper()):
                entries.add(word.upper())
            else:
                raise ValueError(f"{word} is not `team`, `public`, `source` or the id of a channel, user group or role")
        if not entries:
            raise ValueError("it is empty. Give `team`, `public`, `source`, or ids of channels, user groups or roles")
        if PUBLIC in entries and len(entries) > 1:
            raise ValueError("`public` means everyone, so it cannot be narrowed by other entries. Leave one out")
        if SOURCE in entries and len(entries) > 1:
            raise ValueError("`source` cannot be combined with other entries. Leave one out")
        return cls(frozenset(entries))

    def __str__(self) -> str:
        return ", ".join(sorted(self.entries)) or "nobody"

    @property
    def is_public(self) -> bool:
        return PUBLIC in self.entries

    @property
    def is_source(self) -> bool:
        return SOURCE in self.entries

    @property
    def ids(self) -> frozenset[str]:
        return self.entries - {PUBLIC, TEAM, SOURCE}


NOBODY = ACL.of()
