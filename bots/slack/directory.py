"""Looks up and caches what events leave out: names, time zones, and the details of other organisations' files."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from time import monotonic

from agent_core.conversation import Attachment, Message, PlatformBusy, PlatformError
from bots.slack.access import is_open, is_outsider
from bots.slack.api import Api
from bots.slack.events import to_attachment

_ID = re.compile(r"(?<=@)[UW][A-Z0-9]{2,}\b|(?<=#)[CG][A-Z0-9]{2,}\b")
_LIFETIME = 3600
_MOST_KEPT = 2000
_MOST_IN_A_MESSAGE = 20
_WAIT_SECONDS = 2


@dataclass(frozen=True, slots=True)
class _Entry:
    name: str = ""
    timezone: str = ""
    file: Attachment | None = None
    guest: bool = True


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[str, tuple[float, _Entry]] = {}
        self._pending: dict[str, asyncio.Task[None]] = {}

    async def describe(self, messages: list[Message]) -> list[Message]:
        """The messages with those details filled in, as far as a short wait and Slack's rate limit allow."""
        await self._learn(name for message in messages for name in _ids(message))
        return [self._named(message) for message in messages]

    async def names_of(self, people: Iterable[str]) -> dict[str, str]:
        """The names of the first few people, by id. A name is empty if it could not be looked up in time."""
        await self._learn(first := list(dict.fromkeys(people))[:_MOST_IN_A_MESSAGE])
        return {person: self._entry(person).name for person in first}

    async def _learn(self, ids: Iterable[str]) -> None:
        now = monotonic()
        missing = {name for name in ids if self._known.get(name, (0,))[0] <= now}
        spare = self._api.rate_limits.of("users.info").spare - len(self._pending)
        for name in list(missing - self._pending.keys())[: max(spare, 0)]:
            self._pending[name] = asyncio.create_task(self._look_up(name))
        if look_ups := [self._pending[name] for name in missing if name in self._pending]:
            await asyncio.wait(look_ups, timeout=_WAIT_SECONDS)

    def close(self) -> None:
        for task in self._pending.values():
            task.cancel()

    def _entry(self, name: str) -> _Entry:
        return self._known.get(name, (0, _Entry()))[1]

    def _named(self, message: Message) -> Message:
        def name_of(found: re.Match[str]) -> str:
            is_hidden = entry.guest and found[0].startswith(("C", "G"))
            return found[0] if is_hidden else self._entry(found[0]).name or found[0]

        author, entry = message.author, self._entry(message.author.id)
        author = replace(author, name=entry.name or author.name, timezone=entry.timezone or author.timezone)
        files = tuple(
            replace(self._entry(file.locator).file or file, message_id=file.message_id) for file in message.attachments
        )
        text, quoted = _ID.sub(name_of, message.text), _ID.sub(name_of, message.quoted)
        return replace(message, author=author, text=text, quoted=quoted, attachments=files)

    async def _look_up(self, name: str) -> None:
        try:
            entry = await self._fetch(name)
        except PlatformBusy:
            return
        except PlatformError:
            entry = _Entry()
        finally:
            del self._pending[name]
        self._known.pop(name, None)
        self._known[name] = (monotonic() + _LIFETIME, entry)
        if len(self._known) > _MOST_KEPT:
            del self._known[next(iter(self._known))]

    async def _fetch(self, name: str) -> _Entry:
        if name.startswith("F"):
            return _Entry(file=await look_up_file(self._api, name))
        if name.startswith(("C", "G")):
            # Anyone can type an id, so a private channel's name is not filled in. The audience gate gives it only to
            # people who may read that channel.
            channel = (await self._api.call("conversations.info", {"channel": name}))["channel"]
            return _Entry(channel.get("name", "") if is_open(channel, await self._api.identity()) else "")
        user = (await self._api.call("users.info", {"user": name}))["user"]
        shown = user.get("profile", {}).get("display_name") or user.get("real_name") or user.get("name", "")
        return _Entry(shown, user.get("tz") or "", guest=is_outsider(user, await self._api.identity()))


async def look_up_file(api: Api, name: str) -> Attachment:
    return to_attachment((await api.call("files.info", {"file": name}))["file"])


def _ids(message: Message) -> list[str]:
    mentioned = list(dict.fromkeys(_ID.findall(f"{message.text} {message.quoted}")))[:_MOST_IN_A_MESSAGE]
    mentioned += [file.locator for file in message.attachments if file.locator.startswith("F")]
    return mentioned if message.author.is_bot else [message.author.id, *mentioned]
