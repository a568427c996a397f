"""The servers that count as the team's own, on a platform where anyone can add a bot to theirs."""

import asyncio
import logging
import time
from collections.abc import Collection, Mapping

from agent_core.runtime.records.kinds import YEAR, Kind, Records
from agent_core.settings import Settings

log = logging.getLogger(__name__)

# Each start writes it again. If it lapsed, the next start would trust every server that Footnote is in.
SERVERS = Kind("servers", str, 10 * YEAR, "Ids and names of the Discord servers, and which are approved", None)
START_SECONDS = 30  # how long a worker waits for a listener's first start
_AT_START, _FIRST = "at start", "first"  # each holds ids, and is written once
_HOME, _REMOVED = "home", "removed"


class HomeServers:
    """FOOTNOTE_ALLOWED_SERVERS, or else those of the first start or the first one joined, and any approved since."""

    def __init__(self, records: Records, settings: Settings) -> None:
        self._record = records.of(SERVERS)
        self._allowed = settings.allowed_servers
        self._last_known: frozenset[str] | None = None

    async def ids(self, *, wait: bool = True) -> frozenset[str]:
        """Before the first start there are none, so a question that an earlier release left waiting must `wait`."""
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
        """Of every server that Footnote has been in, by id."""
        return _fields(await self._record.read(), "name")

    async def note_start(self, servers: Collection[str]) -> bool:
        """Say whether it is the first start."""
        chosen = [id for id in servers if id in self._allowed or not self._allowed]
        is_first = await self._record.claim(_AT_START, " ".join(chosen))
        if len(servers) > 1 or self._allowed:  # nothing tells which of them was joined first
            await self._record.claim(_FIRST, "")
        await self._record.put({"started": "yes"})
        return is_first

    async def note_joined(self, server: str, name: str) -> bool:
        """Say whether Footnote had never been in this server before."""
        if await self._record.get(_AT_START) == "":
            await self._record.claim(_FIRST, server)
        return await self._record.claim(f"name {server}", name)

    async def set_home(self, server: str, *, is_home: bool) -> None:
        """Once an admin has chosen a server, none becomes home by being the first."""
        await self._record.put({f"verdict {server}": _HOME if is_home else _REMOVED})
        if is_home:
            await self._record.claim(_FIRST, "")


def _homes_in(fields: Mapping[str, str]) -> frozenset[str]:
    verdicts = dict.fromkeys(f"{fields.get(_AT_START, '')} {fields.get(_FIRST, '')}".split(), _HOME)
    return frozenset(id for id, verdict in (verdicts | _fields(fields, "verdict")).items() if verdict == _HOME)


def _fields(fields: Mapping[str, str], kind: str) -> dict[str, str]:
    return {name.split()[1]: value for name, value in fields.items() if name.startswith(f"{kind} ")}
