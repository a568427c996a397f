"""What chat may not do, though the operator may: reach into the server or its network, or widen who reads a document.

Each refusal is a `LibraryError` with the reason. None names a collection that the admin does not know of.
"""

import asyncio
import re
from dataclasses import replace
from urllib.parse import urlsplit

import httpx

from agent_core.access import ACL, TEAM
from agent_core.features.library.commands.overview import Overview
from agent_core.features.library.commands.task import Task
from agent_core.retrieval import Collection, LibraryError
from agent_core.retrieval.admin import Addition, Options, plan_addition
from agent_core.retrieval.connectors import collection_at
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.website.public_internet import checked_address
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.locks import blocking
from agent_core.retrieval.overlaps import root_of
from agent_core.settings import Settings
from agent_core.settings.disk_check import require_lasting_library

LOOK_UP_SECONDS = 10
WEB_ONLY = (
    "From chat I add only addresses that begin with https or http. Files, folders and repositories over ssh "
    "would be read with the server's own rights, so the operator must add those."
)
NO_LOGINS = (
    "I add no address with a login or token in it. Delete your message and change that secret. "
    "The operator can add a private repository or site."
)
NO_NOTION = (
    "Notion does not tell me who may read a page, and my token may open pages that you may not. "
    "So only the operator can add from Notion."
)
NO_WIDENING = "Only the operator can widen an audience, also that of a removed collection or of a part of one."

# Slack passes on a bare domain as it was typed. A last part such as .md or .pdf makes it a file's name instead.
_BARE_DOMAIN = re.compile(r"(?i)(?:[a-z0-9-]+\.)+(?!(?:md|txt|pdf|csv|html?|docx?|xlsx?|pptx?|zip|git)$)[a-z]{2,}")


async def checked_origin(typed: str, settings: Settings) -> Collection:
    """The collection at an address. The connectors check a site's or a repository's host again at every sync."""
    require_lasting_library(settings)
    is_bare = _BARE_DOMAIN.fullmatch(re.sub(r"(?::\d+)?(?:/.*)?$", "", typed))
    address = f"https://{typed}" if is_bare else typed
    if not re.match(r"(?i)https?://[^/\\\s]", address):
        raise LibraryError(WEB_ONLY)
    if re.match(r"\w+://[^/?#]*@", address):
        raise LibraryError(NO_LOGINS)
    given = await blocking(collection_at, address, settings)
    if given.kind == "folder" or not given.origin.lower().startswith(("http://", "https://")):
        raise LibraryError(WEB_ONLY)
    if given.is_named_by_path:  # a service is called at the host that the operator set, whatever the address says
        await _check_host(address)
    return replace(given, root=root_of(given), from_chat=True)


async def _check_host(address: str) -> None:
    try:
        async with asyncio.timeout(LOOK_UP_SECONDS):
            await checked_address(httpx.URL(address))
    except OriginDown as refusal:
        raise LibraryError(f"{refusal} From chat I add only what is on the public internet.") from None
    except (httpx.InvalidURL, ValueError):
        raise LibraryError("That is not a valid address.") from None
    except TimeoutError:
        raise LibraryError("I could not look that site's name up in time, so please try again.") from None


def plan_from_chat(given: Collection, task: Task, overview: Overview) -> Addition:
    """Like `plan_addition`, but it never repoints a name, and never widens an audience."""
    listing = overview.listing
    if same := [each for each in listing.collections if each.has_origin_of(given)]:
        return _plan_again(next((each for each in same if each in overview.known), same[0]), task, overview)
    name = task.name or given.name
    if name in listing.names or any(each.name == name and each.root != given.root for each in listing.removed):
        raise LibraryError(f"The name {name} is taken, or was. Give another, by adding “as NAME”.")
    if given.is_named_by_path:
        audience = _audience_of_part(given, task, listing)
    else:
        _check_service(given, task, overview)
        audience = None
    return plan_addition(given, Options(name, audience, about=task.about, most_pages=task.most_pages), listing)


def _plan_again(held: Collection, task: Task, overview: Overview) -> Addition:
    """Adding a collection again syncs it, and may narrow its audience."""
    if held not in overview.known:
        raise LibraryError("Only the operator can add or change that address.")
    if task.name not in (None, held.name):
        raise LibraryError(f"That is already the collection {held.name}.")
    if task.audience and not _is_within(task, held.audience):
        raise LibraryError(f"That is already the collection {held.name}, for {held.audience}. {NO_WIDENING}")
    if not held.from_chat and (task.about is not None or task.most_pages):
        raise LibraryError(f"The operator added {held.name}, so only they can change its description or its size.")
    options = Options(held.name, task.audience, about=task.about, most_pages=task.most_pages)
    return plan_addition(held, options, overview.listing)


def _audience_of_part(given: Collection, task: Task, listing: Listing) -> ACL | None:
    """A site or repository inside a present or removed collection gets no wider an audience than that has."""
    around = [
        each
        for each in (*listing.collections, *_gone(listing))
        if each.kind == given.kind and f"{given.root.rstrip('/')}/".startswith(f"{each.root.rstrip('/')}/")
    ]
    inherited = [each.audience for each in around if not each.audience.is_public]
    task = replace(task, audience=task.audience or next(iter(inherited), None))
    is_kept_to_channels = any(each.name in listing.restrictions.only_in for each in around)
    if is_kept_to_channels or not all(_is_within(task, audience) for audience in inherited):
        raise LibraryError(f"That address is, or was, in a collection with fewer readers. {NO_WIDENING}")
    return task.audience


def _check_service(given: Collection, task: Task, overview: Overview) -> None:
    listing = overview.listing
    if given.kind == "notion":
        raise LibraryError(NO_NOTION)
    if task.audience and not task.audience.is_source:
        raise LibraryError("From chat, each document there keeps its own permissions, so leave the audience out.")
    if given.kind == "confluence" and not _is_own_confluence(given, overview):
        raise LibraryError("That is not the address of the Confluence that I am set up for.")
    for each in (each for each in (*listing.collections, *_gone(listing)) if each.kind == given.kind):
        is_narrowed = each.audience.ids or each.name in listing.restrictions.only_in
        if _unit(each) == _unit(given) and (is_narrowed or TEAM in each.audience.entries):
            raise LibraryError(f"That is, or was, a collection whose readers the operator chose. {NO_WIDENING}")
        # An address does not show which folders lie inside which, and an inner one takes its documents from the outer.
        could_lose_documents = each in listing.collections and not each.audience.is_source
        if given.kind == "drive" and (is_narrowed or could_lose_documents):
            raise LibraryError(
                "The operator has chosen who may read a Drive folder, and I cannot tell whether this one overlaps it. "
                "So the operator must add it."
            )


def _is_own_confluence(given: Collection, overview: Overview) -> bool:
    """A space is read from the configured server whichever host its address names, but its links lead to that host."""
    host, configured = urlsplit(given.origin).netloc, overview.library.settings.confluence_url
    origins = [each.origin for each in overview.listing.collections if each.kind == "confluence"]
    return host.endswith(".atlassian.net") or host in [urlsplit(each).netloc for each in (configured or "", *origins)]


def _unit(collection: Collection) -> list[str]:
    """A service's folder, space or list of issues, without the host, of which it may have several."""
    return collection.root.split("/")[-3 if collection.kind == "github" else -1 :]


def _gone(listing: Listing) -> list[Collection]:
    roots = {each.root for each in listing.collections}
    return [each for each in listing.removed if each.root not in roots]


def _is_within(task: Task, limit: ACL) -> bool:
    """Whether the audience that was asked for is sure to have no reader beyond the limit."""
    if not task.audience or task.audience.entries <= limit.entries:
        return True
    return not task.audience.is_source and (limit.is_public or (TEAM in limit.entries and task.is_in_team))
