"""`Task`: the work that an admin has asked for, as it waits in the inbox."""

from dataclasses import dataclass

from agent_core.access import ACL


@dataclass(frozen=True, slots=True)
class Task:
    """Either an address to add, with its options, or the names of collections to sync."""

    address: str = ""
    name: str | None = None
    audience: ACL | None = None
    is_in_team: bool = False  # everyone in that audience was a full member when it was looked up
    about: str | None = None
    most_pages: int | None = None
    names: tuple[str, ...] = ()
