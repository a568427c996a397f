"""Uploads a reply's charts and files, exactly once."""

import io
import json
import logging
from collections.abc import Sequence

from agent_core.conversation import Picture, PlatformBusy, PlatformError, Receipt
from bots.markdown import clip, utf16
from bots.markdown.size_limits import Upload
from bots.slack.api import Api, Payload, RateLimited, SlackRefusal
from bots.slack.reply_state import ReplyState

log = logging.getLogger(__name__)

REFUSED = "Slack did not take my upload."
MOST_FAILURES = 6  # uploads go to a separate host, which a firewall may block permanently


class Uploads:
    """The uploads of one reply."""

    def __init__(self, api: Api, state: ReplyState, receipt: Receipt) -> None:
        self._api = api
        self._state = state
        self._receipt = receipt
        self._failures = 0

    async def share(self, uploads: Sequence[Upload], where: Payload) -> bool:
        """Post the uploads, and return whether Slack took them. Raises `PlatformBusy` if it is worth trying again."""
        state = self._state
        if state.shared or state.refused:
            return state.shared
        try:
            await self._share(uploads, where)
            state.shared = True
        except RateLimited:
            raise
        except PlatformError as error:
            self._failures += 1
            if isinstance(error, PlatformBusy) and self._failures < MOST_FAILURES:
                raise
            log.warning("A chart or file was not uploaded, so the reply is posted as text. %s", error)
            state.refused = True
        await state.save(self._receipt)
        return state.shared

    async def _share(self, uploads: Sequence[Upload], where: Payload) -> None:
        """Slack completes an upload only once, so a retry that keeps the files' ids cannot share them twice."""
        api, state, retried = self._api, self._state, bool(self._state.uploads)
        if not retried:
            state.uploads = [await _upload(api, upload) for upload in uploads]
            await state.save(self._receipt)
        arguments = {"files": json.dumps([{"id": file_id} for file_id in state.uploads]), **where}
        try:
            await api.call("files.completeUploadExternal", arguments, wait=True, confirm=self._receipt.confirm)
        except SlackRefusal:
            if not (retried and await _is_shared(api, state.uploads[0])):
                raise


async def _is_shared(api: Api, file_id: str) -> bool:
    """Whether a file has been posted. Slack refuses a retry both after a success and after a permanent failure."""
    try:
        return bool((await api.call("files.info", {"file": file_id}, wait=True))["file"].get("shares"))
    except SlackRefusal:
        return False


async def _upload(api: Api, upload: Upload) -> str:
    alt = clip(upload.alt, 1000, utf16) if isinstance(upload, Picture) else ""
    arguments = {"filename": upload.name, "length": len(upload.data), "alt_txt": alt}
    slot = await api.call("files.getUploadURLExternal", arguments, wait=True)
    async with api.request("POST", slot["upload_url"], data=io.BytesIO(upload.data)):
        return str(slot["file_id"])
