"""The status of an agent session. It shows that Footnote is working, and gives the thread Slack's own Stop button."""

from contextlib import suppress

from agent_core.conversation import PlatformBusy, Receipt, TurnLost, Unreachable
from agent_core.conversation.retry import with_retries
from bots.slack.api import Api, Confirm, RateLimited, SlackRefusal
from bots.slack.posts import Destination
from bots.slack.rate_limit import Reservation

_METHOD = "agents.sessions.setStatus"
_PAUSES = (0.5, 2, 5)


class SessionStatus:
    def __init__(self, api: Api, place: Destination, receipt: Receipt) -> None:
        self.showing = False
        self.needs_ending = False
        self._api = api
        self._place = place
        self._receipt = receipt
        self._tried = not place.thread_ts

    async def start(self, reservation: Reservation) -> None:
        """Show the status, if the workspace has the feature and the rate limit has room to both start and end it."""
        if self._tried or self._api.rate_limits.of(_METHOD).spare < 2 or not reservation.hold(_METHOD):
            return
        self._tried = True
        try:
            await self._set("processing", self._receipt.confirm, wait=False)
        except (RateLimited, SlackRefusal, Unreachable):
            return
        except PlatformBusy:
            self.needs_ending = True
            return
        self.showing = self.needs_ending = True
        try:
            await self._receipt.confirm()
        except TurnLost:
            # The call may have arrived after the new worker finished, and then nobody else would end the status.
            await self._set("active", None, wait=True)
            raise

    async def end(self) -> None:
        await with_retries(self._end, _PAUSES)

    async def _end(self) -> None:
        with suppress(SlackRefusal, Unreachable):
            await self._set("active", self._receipt.confirm, wait=True)
        self.showing = self.needs_ending = False

    async def _set(self, status: str, confirm: Confirm | None, wait: bool) -> None:
        arguments = {"channel_id": self._place.channel, "thread_ts": self._place.thread_ts, "status": status}
        await self._api.call(_METHOD, arguments, wait=wait, confirm=confirm)
