"""`library remove`, and its confirmation."""

import time
from dataclasses import dataclass, replace

from agent_core.conversation import Action, Audience, Button, Message, Reply
from agent_core.features.library.commands.overview import Overview
from agent_core.retrieval import Collection, LibraryError
from agent_core.retrieval.auto_sync import load_module
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.types import spelled_name
from agent_core.runtime.command_parser import say
from agent_core.runtime.records.kinds import Kind, Record, erase_own
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.text.markdown import literal

CONFIRM_SECONDS = 600
NOT_ASKED = "You have no such removal to confirm, or it has expired. Say “library remove NAME” first."


@dataclass(frozen=True, slots=True)
class Removal:
    """A removal that awaits its confirmation. A name may pass to another collection, so more is kept than that."""

    name: str
    root: str
    added_at: float
    asked_at: float

    def is_of(self, collection: Collection) -> bool:
        return (collection.name, collection.root, collection.added_at) == (self.name, self.root, self.added_at)


# Each field is named by the turn that asked, which is also the value of its button.
REMOVALS = Kind("removals:{}", Removal, CONFIRM_SECONDS, "A collection that you asked to remove", erase_own)


async def ask(turn: Turn, overview: Overview, collection: Collection) -> Outcome:
    _check_opens_nothing(collection, overview.listing)
    removal = Removal(collection.name, collection.root, collection.added_at, time.time())
    await _pending(turn).put({turn.message.turn: removal})
    undoing = "" if collection.from_chat else " The operator added it, and it may take them to add it again."
    text = (
        f"{await overview.entry(collection)}\n\nShall I remove it? I would stop answering from it at once, and its "
        f"origin stays as it is.{undoing} Press the button or say `library confirm {collection.name}` within "
        f"{CONFIRM_SECONDS // 60} minutes."
    )
    return Outcome(
        Reply(text, buttons=(Button("remove_collection", "Remove it", turn.message.turn),)), Audience.PRIVATE
    )


async def press(services: Services, action: Action) -> Message:
    return replace(action.origin, text=f"library confirm {action.value}")


async def confirm(turn: Turn, overview: Overview, typed: str) -> Outcome:
    """Remove what this admin asked to remove. `typed` is its name, or the value of its button."""
    record, now = _pending(turn), turn.message.edited_at or turn.message.sent_at
    pending = {
        id: each for id, each in (await record.read()).items() if typed == id or spelled_name(typed) == each.name
    }
    removal = max(pending.values(), key=lambda each: each.asked_at, default=None)
    if not removal or now > removal.asked_at + CONFIRM_SECONDS:
        raise LibraryError(NOT_ASKED)
    # The request is left to expire. So an attempt after a crash, or a second press, finds the collection gone.
    if collection := overview.find(removal.name):
        if not removal.is_of(collection):
            raise LibraryError(f"{removal.name} is another collection by now, so I have removed nothing.")
        _check_opens_nothing(collection, overview.listing)
        await load_module("agent_core.retrieval.admin")
        from agent_core.retrieval.admin import remove

        await remove(overview.library, collection)
    elif removal.name in overview.listing.names:
        raise LibraryError(NOT_ASKED)
    return say(f"**{literal(removal.name)}** is removed.", Audience.PRIVATE)


def _pending(turn: Turn) -> Record[Removal]:
    """It holds across servers, since on Discord the question may come by direct message."""
    return turn.records.of(REMOVALS, f"{turn.message.thread.platform}::{turn.message.author.id}")


def _check_opens_nothing(collection: Collection, listing: Listing) -> None:
    """Raise `LibraryError` if a document could gain readers, as one in a collection inside this one would."""
    if collection.audience.is_public and collection.name not in listing.restrictions.only_in:
        return
    if _may_pass_to_another(collection, listing):
        raise LibraryError(
            f"Removing {collection.name} could open its documents to more readers, if it lies inside another Drive "
            "folder of the library. Ask the operator."
        )
    for overlap in listing.overlaps:
        inner = overlap.inner
        is_guarded = overlap.outer == collection and overlap.is_held and not listing.have_same_readers(overlap)
        is_undoing = collection.from_chat and inner.added_at < collection.added_at  # it gets back what it had
        if is_guarded and inner in listing.collections and not is_undoing:
            raise LibraryError(
                f"Removing {collection.name} could open a collection inside it to more readers. "
                "Remove that one first, or ask the operator."
            )


def _may_pass_to_another(collection: Collection, listing: Listing) -> bool:
    """A Drive folder that keeps Drive's permissions takes in a removed one inside it, whatever its readers were."""
    is_narrowed = not collection.audience.is_source or collection.name in listing.restrictions.only_in
    others = [each for each in listing.collections if each.kind == "drive" and each != collection]
    return collection.kind == "drive" and is_narrowed and any(each.audience.is_source for each in others)
