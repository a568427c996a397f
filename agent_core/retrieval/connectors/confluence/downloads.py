"""Fetches the content of a page or an attachment, ready for the usual readers."""

from agent_core.documents.readers import LARGEST_FILE, Unreadable
from agent_core.retrieval.connectors.api import Malformed, Refused, TooLarge
from agent_core.retrieval.connectors.base import DownloadFailed
from agent_core.retrieval.connectors.confluence.payloads import Content, User
from agent_core.retrieval.connectors.confluence.site import GONE, Site
from agent_core.retrieval.connectors.confluence.storage_format import mentioned_accounts, to_html

_MOST_MENTIONS = 200  # accounts that are looked up for one page


class Downloads:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._names: dict[str, str] = {}  # of mentioned accounts

    async def content(self, content: Content) -> bytes:
        """Raises `DownloadFailed` or `OriginDown`."""
        if (content.size or 0) > LARGEST_FILE:
            raise DownloadFailed(f"It is larger than {LARGEST_FILE >> 20} MB.", lasting=True)
        try:
            return await (self._site.file(content) if content.type == "attachment" else self._page(content))
        except (TooLarge, Unreadable) as fault:
            raise DownloadFailed(str(fault), lasting=True) from None
        except Refused as refusal:
            raise DownloadFailed(str(refusal), withdrawn=refusal.status in GONE) from None
        except Malformed as fault:
            raise DownloadFailed(str(fault)) from None

    async def _page(self, page: Content) -> bytes:
        markup = await self._site.body(page)
        for account in mentioned_accounts(markup)[:_MOST_MENTIONS]:
            if account not in self._names:
                user = await self._site.user(User(id=account))
                self._names[account] = (user and user.name) or ""
        return await to_html(markup, self._names)
