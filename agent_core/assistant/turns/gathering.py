"""Gathering what came with a question: quotations, the thread so far, and files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from agent_core.agent import Material
from agent_core.assistant.files.showing import Showing
from agent_core.assistant.services import Services
from agent_core.conversation import Message, PlatformError, ThreadId
from agent_core.offload import threaded
from agent_core.text.passages import best_passages, shorten

log = logging.getLogger(__name__)

MOST_REMARKS = 100

_best_passages = threaded(2)(best_passages)


@dataclass
class Gathering:
    """All that was gathered, within a budget of characters, and a sentence on each thing that was not."""

    services: Services
    message: Message
    budget: int
    showing: Showing
    material: list[Material] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    async def gather(self, thread: ThreadId, unseen_after: float | None) -> None:
        """`unseen_after` is the time from which the thread may hold remarks that Footnote has not heard."""
        remarks = [] if unseen_after is None else await self._earlier_remarks(thread, unseen_after)
        files = await self.showing.new_files(remarks)
        share = self.budget // max(bool(remarks) + bool(self.message.quoted) + len(files), 1)
        self._add_remarks(remarks, share)
        if self.message.quoted:
            await self._add_quotation(share)
        await self.showing.show(files, share)

    async def _earlier_remarks(self, thread: ThreadId, after: float) -> list[Message]:
        message = self.message
        try:
            history = await self.services.platform_of(thread).history(thread, after)
        except PlatformError as error:
            log.warning("A thread's earlier messages could not be read: %s", error)
            self.notes.append("I could not read the earlier messages here.")
            return []
        return [remark for remark in history if after < remark.sent_at < message.sent_at]

    def _add_remarks(self, remarks: Sequence[Message], budget: int) -> None:
        """The first, which says what the thread is about, and the latest that fit, in order."""
        if not remarks:
            return
        first, *later = map(self._said, remarks)
        set_aside = min(len(first.text), budget // 3)
        budget -= set_aside
        kept: list[Material] = []
        for said in reversed(later[1 - MOST_REMARKS :]):
            if budget <= 0:
                break
            kept.insert(0, replace(said, text=shorten(said.text, budget)))
            budget -= len(said.label) + len(kept[0].text)
        kept.insert(0, replace(first, text=shorten(first.text, set_aside + max(budget, 0))))
        self.material[:0] = [said for said in kept if said.text]
        if len(kept) < len(remarks) or any(remark.follows_gap for remark in remarks):
            self.notes.append(f"This conversation is long, so I read only {len(kept)} of its earlier messages.")
        elif kept != [first, *later]:
            self.notes.append("The earlier messages here are long, so I read some only in part.")

    def _said(self, remark: Message) -> Material:
        text = self.services.settings.redact(f"{remark.text}\n{remark.quoted}".strip())
        return Material(f"{remark.author.name or 'Someone'} said earlier", text, remark.author.id, origin=remark.key)

    async def _add_quotation(self, budget: int) -> None:
        label, text = "Quoted or forwarded text", self.services.settings.redact(self.message.quoted)
        if len(text) > budget:
            self.notes.append(f"{label} is long, so I read only the parts that bear most on the question.")
            label, text = f"{label} (only in part)", await _best_passages(text, self.message.text, budget)
        self.material.append(Material(label, text, origin=self.message.quoted_key))
