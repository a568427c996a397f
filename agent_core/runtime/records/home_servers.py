"""The servers that count as the team's own, on a platform where anyone can add a bot to theirs."""

import asyncio
import logging
import time
from collections.abc import Collection, Mapping

from agent_core.runtime.records.kinds import YEAR, Kind, Records
from agent_core.settings import Settings

log = logging.getLogger(__name__)

# Each start renews this record. If it expired, the next start would trust every server that Footnote is in.
SERVERS = Kind("servers", str, 10 * YEAR, "Ids and names of the Discord servers, and which are approved", None)
START_SECONDS = 30  # how long a worker waits for a listener's first start
_AT_START, _FIRST = "at start", "first"  # each holds ids, and is written once
_HOME, _REMOVED = "home", "removed"


class HomeServers:
    """The list of the team's own servers. If FOOTNOTE_ALLOWED_SERVERS is set, it is the list.

    Otherwise they are the servers that Footnote was in at its first start (with none, the first that it joined), and
    any that were approved since.
    """

    def __init__(self, records: Records, settings: Settings) -> None:
        self._record = records.of(SERVERS)
        self._allowed = settings.allowed_servers
        self._last_known: frozenset[str] | None = None

    async def ids(self, *, wait: bool = True) -> frozenset[str]:
        """Return the ids of the home servers. They are unknown until a listener has started once.

        With `wait`, this waits up to `START_SECONDS` for that, so that a question which an earlier release left in the
        inbox is not refused.
        """
        if self._allowed:
            return frozenset(id for id in self._allowed if id.isdigit())
        give_up = time.monotonic() + START_SECONDS
        while _AT_START not in (fields := await self._record.read()):
            if self._last_known is not None:
                log.warning("The store has lost the list of home servers, so this process has written it again.")
                await self._record.claim(_AT_START, " ".join(self._last_known))
            elif wait and time.monotonic() < give_up:
                await asyncio.sleep(0.25)
            else:
                return _homes_in(fields)
        self._last_known = _homes_in(fields)
        return self._last_known

    async def names(self) -> dict[str, str]:
        """Return the name of every server that Footnote has been in, by id."""
        return _fields(await self._record.read(), "name")

    async def note_start(self, servers: Collection[str]) -> bool:
        """Record the servers that Footnote is in as it starts. Returns True at the first start."""
        chosen = [id for id in servers if id in self._allowed or not self._allowed]
        is_first = await self._record.claim(_AT_START, " ".join(chosen))
        if len(servers) > 1 or self._allowed:  # nothing tells which of them was joined first
            await self._record.claim(_FIRST, "")
        await self._record.put({"started": "yes"})
        return is_first

    async def note_joined(self, server: str, name: str) -> bool:
        """Record a server's name. Returns True if Footnote had never been in it before."""
        if await self._record.get(_AT_START) == "":
            await self._record.claim(_FIRST, server)
        return await self._record.claim(f"name {server}", name)

    async def set_home(self, server: str, *, is_home: bool) -> None:
        """Approve or remove a server. After an approval, no server becomes home just by being the first one joined."""
        await self._record.put({f"verdict {server}": _HOME if is_home else _REMOVED})
        if is_home:
            await self._record.claim(_FIRST, "")


def _homes_in(fields: Mapping[str, str]) -> frozenset[str]:
    verdicts = dict.fromkeys(f"{fields.get(_AT_START, '')} {fields.get(_FIRST, '')}".split(), _HOME)
    return frozenset(id for id, verdict in (verdicts | _fields(fields, "verdict")).items() if verdict == _HOME)


def _fields(fields: Mapping[str, str], kind: str) -> dict[str, str]:
    return {name.split()[1]: value for name, value in fields.items() if name.startswith(f"{kind} ")}
