"""What a person or a channel would get from the library: `footnote library search --as` and `footnote library why`."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from agent_core.access import ACL, Readers
from agent_core.access.gate import ChannelGate
from agent_core.access.people import People, chat_id, identity
from agent_core.conversation import Author, Message, Platform, PlatformError, ThreadId
from agent_core.conversation.access import Reader, TeamChannel
from agent_core.retrieval import Extract, Library, Scope
from agent_core.retrieval.explanations import documents_named, reasons_against
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.supplements import Addition, Supplement, additions_to, merged
from agent_core.runtime.services import Services
from agent_core.settings import Settings, SetupError
from agent_core.settings.channels import channel_id
from agent_core.settings.field_types import FINDING_IDS
from agent_core.store import StoreError, open_storage
from agent_core.wiring import load_features
from bots.cli.platforms import open_platforms, platform_of, spaces_of, team_in
from bots.cli.progress import aside
from bots.cli.wrong_folder import warn_if_unconfigured

_MOST_EXPLAINED = 10
_SUPPLEMENTS = "team answers"  # in place of a collection's name, which has no space


@dataclass(frozen=True, slots=True)
class Search:
    """The library as the operator or one person can search it."""

    library: Library
    scope: Scope
    supplements: Sequence[Supplement]
    readers: Sequence[Readers | None]  # a person is different readers in different channels. None is the operator.

    async def run(self, query: str, limit: int) -> list[Extract]:
        hits = await self.library.search(query, self.scope, limit) if self.scope else []
        found = [
            each for readers in self.readers for each in await additions_to(hits, query, self.supplements, readers)
        ]
        ranked = merged(hits, [*{each.source.origin: each for each in found}.values()])
        return [_as_extract(each) if isinstance(each, Addition) else each for each in ranked[:limit]]


def _as_extract(addition: Addition) -> Extract:
    source, text = addition.source, addition.source.text_with_context
    return Extract(_SUPPLEMENTS, source.title, source.title, source.url, 1, "", "", text, "", addition.date)


@asynccontextmanager
async def open_supplemented(settings: Settings) -> AsyncIterator[Library]:
    """The library with what the features keep in the store, such as team answers."""
    async with open_storage(settings) as (store, inbox):
        with Services(settings, store, inbox, {}, load_features()).library as library:
            yield library


@asynccontextmanager
async def open_search(library: Library, listing: Listing, person: str | None) -> AsyncIterator[Search]:
    """With a person, it covers all that they can search, in private or in any channel that they can read."""
    async with AsyncExitStack() as stack:
        supplements: Sequence[Supplement] = ()
        try:
            supplemented = await stack.enter_async_context(open_supplemented(library.settings))
            supplemented.embedder, supplements = library.embedder, supplemented.supplements()
        except StoreError as error:
            aside(f"Team answers are left out. {error}")
        if person is None:
            yield Search(library, listing.everything, supplements, [None])
            return
        warn_if_unconfigured(library.settings)
        if not (chat_id(person) or identity(person)):
            raise SetupError(
                f"--as takes an e-mail address, github:LOGIN, or an id on Slack or Discord. {FINDING_IDS}."
            )
        try:
            platforms = await stack.enter_async_context(open_platforms(library.settings))
            scope, readers = await _view_of(person, library, listing, platforms)
        except PlatformError as error:
            raise SetupError(f"{person} could not be looked up. {error}") from None
        yield Search(library, scope, supplements, readers)


async def _view_of(
    typed: str, library: Library, listing: Listing, platforms: Mapping[str, Platform]
) -> tuple[Scope, list[Readers]]:
    person, known_as, people = chat_id(typed), identity(typed), library.people()
    ids = [person] if person else await _matched(_aliases(known_as, listing), people, platforms, library.settings)
    if readers := [each for id in ids for each in await _as_readers(id, listing, platforms, library.settings)]:
        scope = _union([await listing.scope(each) for each in readers])
        if any(each.unsure for each in readers):
            raise SetupError(
                f"{platform_of(ids[0]).title()} did not say what {ids[0]} may read. Run `footnote doctor`."
            )
        return scope, readers
    if person:
        name = platform_of(person).title()
        if name.lower() not in platforms:
            raise SetupError(f"{person} is an id on {name}, which is not set up. `footnote init` adds it.")
        raise SetupError(f"{name} knows no member with the id {person} where Footnote answers.")
    aside(f"Nobody in the chat is matched to {typed}. This is what is public, and what the services share with them.")
    return await replace(listing, people=people.with_stranger_as(known_as)).scope(Readers()), []


def _aliases(known_as: str, listing: Listing) -> frozenset[str]:
    """An address or an account, with the addresses that its service gives for that account."""
    groups = (group for table in listing.permissions.values() for group in table.groups)
    return frozenset([known_as]).union(*(group.members for group in groups if group.name == known_as))


async def _matched(
    aliases: frozenset[str], people: People, platforms: Mapping[str, Platform], settings: Settings
) -> list[str]:
    """The ids of the people in the chat who have one of these addresses or accounts."""
    candidates = {id: Reader(id) for id in people.chat_ids}
    if slack := platforms.get("slack"):
        [space] = await spaces_of(slack, settings)
        candidates |= {each.id: each for each in await team_in(slack, space).everyone()}
    return [id for id, reader in candidates.items() if aliases & people.principals(reader)]


async def _as_readers(
    person: str, listing: Listing, platforms: Mapping[str, Platform], settings: Settings
) -> list[Readers]:
    """A member in private, and in each channel with collections of its own. Empty for anyone else."""
    if not (platform := platforms.get(platform_of(person))):
        return []
    spaces = await spaces_of(platform, settings)
    if not any([await team_in(platform, space).member(person) for space in spaces]):
        return []
    asked = Message("", ThreadId(platform.name, "", ""), Author(person), "", 0)
    readers = Readers.of(platform, asked, spaces, private=True)
    channels = sorted(frozenset[str]().union(*listing.restrictions.only_in.values()))
    return [readers, *[replace(readers, channel=each) for each in channels if await readers.may_read(ACL.of(each))]]


def _union(scopes: Sequence[Scope]) -> Scope:
    hidden = {pair for scope in scopes for pair in scope.hidden if not any(each.covers(*pair) for each in scopes)}
    return Scope(
        tuple(sorted({name for scope in scopes for name in scope.collections})),
        tuple(sorted(hidden)),
        tuple(sorted({name for scope in scopes for name in scope.by_source})),
        frozenset[int]().union(*(scope.permitted for scope in scopes)),
    )


async def explain(library: Library, typed_document: str, typed_channel: str) -> list[str]:
    """For each document of this name, whether it is used in the channel, and if not, why."""
    warn_if_unconfigured(library.settings)
    listing, lines = await library.listing(), []
    if not (documents := await documents_named(library, listing, typed_document)):
        raise SetupError(
            f"The library has no document with the title, name or address {typed_document}. "
            "If it is new, run `footnote library sync`. `footnote library search` finds one by its words."
        )
    try:
        async with open_platforms(library.settings) as platforms:
            gate, channel = await _channel_named(typed_channel, platforms, library.settings)
            readers = Readers([gate], channel.id)
            where = f"#{channel.name}" if channel.name else channel.id
            for document in documents[:_MOST_EXPLAINED]:
                reasons = await reasons_against(document, listing, readers)
                verdict = "is not used" if reasons else "is used" if channel.joined else "would be used"
                lines += [f"{document} {verdict} in {where}.", *(f"  {reason}" for reason in reasons)]
            if not channel.joined:
                lines.append(f"Footnote has not joined {where}. Send `/invite @Footnote` there.")
    except PlatformError as error:
        raise SetupError(f"Who can read {typed_channel} could not be looked up. {error}") from None
    return lines


async def _channel_named(
    typed: str, platforms: Mapping[str, Platform], settings: Settings
) -> tuple[ChannelGate, TeamChannel]:
    """For a thread, its channel. `typed` is an id, a mention or a name."""
    if not platforms:
        raise SetupError("Neither Slack nor Discord is set up. `footnote init` adds them.")
    id, found = channel_id(typed), []
    for platform in platforms.values():
        for space in await spaces_of(platform, settings, [id] if id.isdigit() else []):
            team = team_in(platform, space)
            by_id = await team.channel(id) if any(map(str.isdigit, id)) else None
            for each in [by_id] if by_id else await team.channels_named(typed):
                channel = each.parent or each
                found.append((ChannelGate(team, ThreadId(platform.name, space, channel.id)), channel))
    if len({channel.id for _, channel in found}) > 1:
        raise SetupError(f"Several channels are named {typed}. Give one's id: {', '.join(c.id for _, c in found)}.")
    if not found:
        fix = "If it is private, invite Footnote there. A Discord server must be a home server."
        raise SetupError(f"{typed} is no channel that Footnote can see. {fix}")
    return found[0]
