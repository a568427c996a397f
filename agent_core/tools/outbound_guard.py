"""Keeps private text from leaving in the arguments of a tool call, unless the asker approves."""

import json
import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from agent_core.conversation import Source, ToolCall
from agent_core.offload import threaded
from agent_core.text.passages import STOP_WORDS
from agent_core.text.words import indexed_words

TEAM_TEXT = "team"  # in `OutboundGuard.private`: documents, files and messages

# What a tool's results hold:
# - "private": text that may go back to the tool's own service, but to no other without approval.
# - "messages": private text that other people wrote, which also stays out of exported traces.
# - "public": what a public service gives to anyone.
# - "derived": no private text beyond what the model gave the tool, or what each source declares.
Privacy = Literal["private", "messages", "public", "derived"]

# Words that a model adds to any search, and that say nothing about the team.
_SEARCH_WORDS = """all average best between compare comparison cost current date define definition difference example
explain guide latest law legal list maximum meaning minimum much many new news next no not now official overview per
price rate recent requirement rule s site standard statutory summary time today tomorrow typical versus vs week year
january february march april may june july august september october november december
monday tuesday wednesday thursday friday saturday sunday yesterday month"""
_HARMLESS = STOP_WORDS | frozenset(_SEARCH_WORDS.split())
_SMALL_NUMBER = 20  # a page, a day or a count of results
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|ies|es|[esy])$")


@dataclass(slots=True)
class OutboundGuard:
    """Tracks what private text the model has seen in a turn. All the agents of a turn share one.

    Once the model has seen private text, it may send out only words from the asker's question or from public results.
    Other words need `approve`. Listing what may go, and not what may not, also stops a secret that is translated or
    encoded.
    """

    restricted: bool = False  # the thread holds team messages, or documents that are not public
    team: bool = False  # it holds team messages, so the model's thoughts and calls are not stored either
    given: Sequence[str] = ()  # what people in the thread wrote; a URL in it was not chosen by the model
    approve: Callable[[ToolCall], Awaitable[bool]] | None = None
    # Says whether the thread's own earlier messages are private. It is called only if that matters.
    is_private_thread: Callable[[], Awaitable[bool]] | None = None
    private: set[str] = field(default_factory=set)  # where private text came from: `TEAM_TEXT`, or a tool's service
    public: list[str] = field(default_factory=list)  # the question, and what public services were sent and gave
    titles: str = ""  # the library's titles, which are in every prompt. They make only their own words need approval.
    _by_service: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def note(self, sources: Iterable[Source]) -> None:
        for source in sources:
            if source.is_remark:  # `is_private_thread` decides on those
                continue
            self.restricted |= source.restricted
            self.team |= source.team and bool(source.text)
            if source.restricted or source.author:
                self.private.add(TEAM_TEXT)
            elif source.origin:  # a public document of the library
                self.public += [source.title, source.text, source.url]

    def note_result(self, call: ToolCall, service: str, text: str, privacy: Privacy) -> None:
        """Record a result as public or private."""
        if privacy == "public":
            self.public += [*_strings_in(call.arguments), text]
        elif privacy != "derived":
            self.private.add(service)
            self._by_service[service].append(text)

    async def words_to_approve(self, call: ToolCall, service: str, schema: object) -> list[str]:
        """Return the words that this call may not send to `service` without approval. Words in `schema` are public."""
        holds_private = self.restricted or bool(self.private - {service})
        if not (holds_private or self.is_private_thread or self.titles):
            return []
        sendable = [*self.public, *self._by_service[service], json.dumps(schema, ensure_ascii=False)]
        others = await _other_words(call.arguments, sendable)
        if not others or holds_private or (self.is_private_thread and await self.is_private_thread()):
            return sorted(others.values())
        return sorted(others[stem] for stem in others.keys() & _words(self.titles).keys())


@threaded(4)
def _other_words(arguments: object, sendable: Sequence[str]) -> dict[str, str]:
    year, words = time.gmtime().tm_year, _words(" ".join(_strings_in(arguments)))
    for text in (" ".join([*_HARMLESS, str(year), str(year + 1)]), *sendable):
        for stem in words.keys() & _words(text).keys() if words else ():
            del words[stem]
    return words


def _strings_in(value: object) -> Iterator[str]:
    """Every name and value, at any depth."""
    if isinstance(value, dict):
        for part in (*value, *value.values()):
            yield from _strings_in(part)
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _strings_in(part)
    elif not (value is None or (isinstance(value, int) and 0 <= value <= _SMALL_NUMBER)):
        yield str(value)


def _words(text: str) -> dict[str, str]:
    """The words of a text by stem. Symbols and invisible characters count too, since they can encode a secret."""
    unusual = {each: each for each in set(text) if not each.isascii() and unicodedata.category(each)[0] in "CMS"}
    return {_ENDING.sub("", word): word for word in indexed_words(text).split()} | unusual
