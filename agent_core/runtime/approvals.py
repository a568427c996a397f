"""Asks the asker to approve tool calls.

A tool that changes something runs only if the asker approves its arguments, and then only once. A call that might send
private text outside needs approval too, which then holds for that asker in that thread.
"""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from hashlib import sha256

from agent_core.agent.tool_calls import signature
from agent_core.conversation import Button, Reply, ToolCall
from agent_core.runtime.records import Records
from agent_core.runtime.records.progress import Progress
from agent_core.runtime.records.threads import allow_sending, is_open_ended, may_send_in
from agent_core.runtime.replies.delivery import Delivery, audience_of
from agent_core.runtime.replies.drafts import Draft
from agent_core.tools import ToolResult

WAIT_SECONDS = 300
POLL_SECONDS = 0.25
INTERRUPTED = "This call was started just before a restart, so it may have run. It is not run again. Tell the asker."
DECLINED = "The asker did not approve this call, so it was not run. Do not retry it."
OUTBOUND = (
    "This thread holds private text, and these words would go to an outside service. "
    "If you approve, I will not ask you about such calls again {}."
)
_ENDINGS = {"approve": "Approved.", "deny": "Declined.", "lapsed": "Not approved in time, so it was not run."}


class Approvals:
    """Asks the asker about one turn's calls. Calling it serves as the agent's `Approver`."""

    def __init__(self, records: Records, progress: Progress, delivery: Delivery, draft: Draft) -> None:
        self._records = records
        self._progress = progress
        self._delivery = delivery
        self._draft = draft
        self._open: tuple[str, str] | None = None  # the name and text of the request on screen
        self._one_at_a_time = asyncio.Lock()  # so that a typed `approve` can mean only one thing
        self._runs = Counter[str]()  # by signature: a call that is made again needs an approval of its own
        self._declined: set[str] = set()
        self._sending_declined = False  # the asker has declined to send words out, and is not asked again in this turn

    async def __call__(self, call: ToolCall, run: Callable[[], Awaitable[ToolResult]]) -> ToolResult:
        same = signature(call)
        if same in self._declined:
            return ToolResult(DECLINED, failed=True)
        name = sha256(f"{same}{self._runs[same] or ''}".encode()).hexdigest()[:16]
        self._runs[same] += 1
        if earlier := self._progress.effect(name):
            return earlier
        async with self._one_at_a_time:
            verdict = await self._ask(call, name)
        if verdict != "approve":
            self._declined.add(same)
            return ToolResult(DECLINED, failed=True)
        await self._progress.save_effect(name, call.tool, ToolResult(INTERRUPTED))
        result = await run()
        await self._progress.save_effect(name, call.tool, result)
        return result

    async def may_send(self, call: ToolCall) -> bool:
        """Whether the asker approves a call that changes nothing, but whose words may be private."""
        message, name = self._progress.message, sha256(f"outbound {signature(call)}".encode()).hexdigest()[:16]
        async with self._one_at_a_time:
            if self._sending_declined or await may_send_in(self._records, message):
                return not self._sending_declined
            reason = OUTBOUND.format("here for a day" if is_open_ended(message) else "in this thread")
            verdict = await self._progress.verdict(name, lapsed=False) or await self._ask(call, name, reason)
            if verdict == "approve":
                await allow_sending(self._records, message)
            self._sending_declined = verdict != "approve"
        return verdict == "approve"

    async def withdraw(self, ending: str = "Stopped, so it was not run.") -> None:
        """Take the buttons off the open request, if there is one."""
        if self._open:
            (name, request), self._open = self._open, None
            await self._progress.set_awaiting("")
            await self._delivery.show(Reply(request, notes=(ending,)), audience_of(self._progress.message), name)

    async def _ask(self, call: ToolCall, name: str, reason: str = "") -> str:
        progress, message = self._progress, self._progress.message
        # An escaped backtick cannot close the code block, and so cannot hide what follows it.
        arguments = json.dumps(call.arguments, indent=2, ensure_ascii=False).replace("`", "\\u0060")
        request = f"May I run `{call.tool}` with these arguments?\n```json\n{arguments}\n```"
        value = f"{message.turn} {name}"
        buttons = (Button("approve", "Approve", value), Button("deny", "Deny", value))
        # In a one-to-one conversation nobody else could decide, and the terminal itself says what to type.
        notes = [] if message.direct else ["Only the person who asked can decide, and can also say approve or deny."]
        if reason:
            notes.insert(0, reason)
        elif self._runs[signature(call)] > 1:
            notes.insert(0, "I already ran this very call for this question. This would run it again.")
        elif progress.resumed and progress.has_run(call.tool):
            notes.insert(0, "I was restarted after running this tool for this question, so it may be done already.")
        self._open = name, request
        with self._draft.awaiting_approval(call):
            await progress.set_awaiting(name)
            shown = await self._delivery.show(
                Reply(request, notes=tuple(notes), buttons=buttons), audience_of(message), name
            )
            verdict = await self._verdict(name, WAIT_SECONDS if shown else 0)
            await self.withdraw(_ENDINGS[verdict])
        return verdict

    async def _verdict(self, name: str, seconds: float) -> str:
        lapses = time.monotonic() + seconds
        while not (verdict := await self._progress.verdict(name, lapsed=time.monotonic() >= lapses)):  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)
        return verdict
