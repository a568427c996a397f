"""References to the files that were posted in a thread. Their content stays with the platform."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import PurePath

from agent_core.conversation import Attachment, Message, ThreadId
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.records.kinds import RETENTION, ErasureTarget, Kind, Record, Records
from agent_core.runtime.records.origins import files_origin

MOST_UNOPENED = 20


@dataclass(frozen=True, slots=True)
class StoredFile:
    id: str  # the same on every worker
    name: str  # no other file of the thread has it, except other versions of this one
    attachment: Attachment
    author: str
    sent_at: float
    kept_at: float
    kind: str = ""  # as in `Document.kind`, once it has been opened
    origin: str = ""  # names its message's files, so that what was read from them is found after a deletion
    version: int = 0  # counted from 1, once its sender has sent another with the same name

    @property
    def title(self) -> str:
        """What it is cited as. Sources with one title share a number, so each version needs its own."""
        return f"{self.name} (version {self.version})" if self.version else self.name

    @classmethod
    def all_of(cls, message: Message) -> list["StoredFile"]:
        return [
            cls(
                sha256(f"{message.key}:{place}".encode()).hexdigest()[:24],
                " ".join(attachment.name.split())[-120:] or "file",
                attachment,
                message.author.id,
                message.sent_at,
                time.time(),
                origin=files_origin(replace(message, id=attachment.message_id or message.id)),
            )
            for place, attachment in enumerate(message.attachments)
        ]

    def supersedes(self, other: "StoredFile") -> bool:
        """Whether this file replaces `other`: the same person sent one with the same name later.

        An image is never replaced, because every pasted screenshot is called image.png.
        """
        same = (self.author, self.attachment.name) == (other.author, other.attachment.name)
        return same and other.kind != "image" and self.sent_at > other.sent_at

    def with_unique_name(self, others: Sequence["StoredFile"]) -> "StoredFile":
        taken, ending = {other.name.casefold() for other in others}, PurePath(self.name).suffix
        numbered = (f"{self.name.removesuffix(ending)} ({count}){ending}" for count in range(2, len(taken) + 3))
        return replace(self, name=next(name for name in (self.name, *numbered) if name.casefold() not in taken))


async def _erase(record: Record[StoredFile], target: ErasureTarget) -> int:
    found = await record.read(target.author) if record.parts[0].startswith(f"{target.platform}:") else {}
    return await record.remove(*(file.id for file in found.values() if file.author == target.author))


FILES = Kind(
    "files:{}", StoredFile, RETENTION, "The names and addresses of a thread's files, and who sent them", _erase
)


async def files_of(records: Records, thread: str) -> list[StoredFile]:
    """The files of the thread with this key, oldest first. Any past the retention are deleted."""
    record = records.of(FILES, thread)
    files = sorted((await record.read()).values(), key=lambda file: (file.sent_at, file.name))
    oldest = time.time() - record.lifetime
    await record.remove(*(file.id for file in files if file.kept_at < oldest))
    return [file for file in files if file.kept_at >= oldest]


async def save_files(records: Records, thread: ThreadId, files: Sequence[StoredFile]) -> None:
    if files:
        await records.of(FILES, thread.key).put({file.id: file for file in files})


async def notice_files(records: Records, message: Message) -> None:
    """Store references to the files of a message that was not for Footnote. The next question opens them."""
    known = await files_of(records, message.thread.key)
    if sum(not file.kind for file in known) < MOST_UNOPENED and not await was_erased_since(records, message):
        new = [file for file in StoredFile.all_of(message) if file.id not in {kept.id for kept in known}]
        await save_files(records, message.thread, new)
