"""Downloads the files that people attach, and explains why some cannot be downloaded."""

import html
import io
import logging
import re

from agent_core.conversation import Attachment, PlatformError
from agent_core.documents.readers import Unreadable
from bots.slack.api import Api
from bots.slack.directory import Directory, look_up_file
from bots.slack.events import LINKED

log = logging.getLogger(__name__)

_CANVAS = "application/vnd.slack-docs"  # huddle notes are canvases too
_SLACKS_OWN = "application/vnd.slack-"
_CANVAS_ROOT = b"quip-canvas-content"
_PERSON = re.compile(rb"(?<=>@)[UW][A-Z0-9]{2,}(?=<)")

_IS_LINKED = "It is only a link to another service, which I cannot sign in to. Download it there and attach the copy."
_IS_WITHHELD = "I am not allowed to open it. Download it and attach the copy, or paste its text."
_IS_NO_FILE = "It is a kind of Slack item that I cannot open. Export it and attach that, or paste its text."
_LACKS_SCOPE = "This Slack app may not read files, which whoever runs Footnote can change."


async def download(api: Api, directory: Directory, attachment: Attachment, limit: int) -> bytes:
    """Raises `Unreadable` where attaching the file again would not help, and otherwise `PlatformError`."""
    if attachment.locator.startswith("F"):
        attachment = await look_up_file(api, attachment.locator)
    if attachment.locator == LINKED:
        raise Unreadable(_IS_LINKED)
    if not attachment.locator:
        raise Unreadable(_IS_WITHHELD)
    if attachment.media_type.startswith(_SLACKS_OWN) and attachment.media_type != _CANVAS:
        raise Unreadable(_IS_NO_FILE)
    data, is_page = await _get(api, attachment.locator, limit)
    if attachment.media_type == _CANVAS and _CANVAS_ROOT in data:
        return await _as_page(data, directory)
    if is_page:  # Slack refuses a download by sending its sign-in page
        scopes = (await api.identity()).scopes
        if scopes is not None and "files:read" not in scopes:
            log.warning("Slack refused a file. Give the app the files:read scope, reinstall it and restart Footnote.")
            raise Unreadable(_LACKS_SCOPE)
        if attachment.media_type != "text/html":
            log.warning("Slack sent its sign-in page instead of a file. `footnote doctor` checks the files:read scope.")
            raise Unreadable(_IS_WITHHELD)
    return data


async def _get(api: Api, address: str, limit: int) -> tuple[bytes, bool]:
    """The content, and whether it is HTML."""
    async with api.request("GET", address, headers={"Authorization": f"Bearer {api.client.token}"}) as response:
        data = io.BytesIO()  # which, unlike a bytearray, hands over its bytes without copying them
        async for piece in response.content.iter_any():
            data.write(piece)
            if data.tell() > limit:
                raise PlatformError(f"The file is over {limit:,} bytes.")
        return data.getvalue(), response.content_type == "text/html"


async def _as_page(canvas: bytes, directory: Directory) -> bytes:
    """Turn a canvas into a readable page. It comes as an HTML fragment, with ids for people."""
    names = await directory.names_of(found.decode() for found in _PERSON.findall(canvas))
    canvas = _PERSON.sub(lambda found: html.escape(names.get(found[0].decode(), "")).encode() or found[0], canvas)
    return b"<!doctype html><html><body><main>" + canvas + b"</main></body></html>"
