"""`TeamAnswers`: the `Supplement` through which the library's tools, memory and `gaps` reach team answers."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from agent_core.access import Readers
from agent_core.conversation import Source
from agent_core.features.answers.answer import ANSWER_ORIGINS, SourceDocument, TeamAnswer
from agent_core.features.answers.audience import AudienceCheck, Status
from agent_core.features.answers.matching import Match, Matcher
from agent_core.features.answers.records import AnswerStore
from agent_core.retrieval import Extract
from agent_core.retrieval.supplements import Addition, PageToMend
from agent_core.runtime.services import Services

MOST_MATCHES = 3
MOST_LOOSE = 2  # of those, how many may be merely related
MOST_CORRECTIONS = 2  # of one passage


class TeamAnswers:
    def __init__(self, services: Services) -> None:
        self.store = AnswerStore(services.records)
        self.matcher = Matcher(services.records, services.library.embedder)
        self._services = services

    async def has_any(self, readers: Readers) -> bool:
        likeliest = sorted(
            await self._accepted(), key=lambda each: (each.thread.channel != readers.channel, not each.is_open)
        )
        return bool(await self._usable(likeliest, 1, readers))

    async def search(self, query: str, hits: Sequence[Extract], readers: Readers | None) -> list[Addition]:
        if not (accepted := await self._accepted()):
            return []
        matches = await self.matcher.matches(query, await self.store.all()) if query else []
        by_id = {match.answer.id: match for match in matches}
        best = await self._usable([match.answer for match in matches], MOST_MATCHES, readers)
        found = {each.id: each for at, each in enumerate(best) if at < MOST_LOOSE or by_id[each.id].is_close}

        documents = {(hit.collection, hit.document) for hit in hits}
        correcting = [each for each in accepted if any(p.is_corrected and p.key in documents for p in each.pages)]
        correcting.sort(key=lambda each: -by_id[each.id].score if each.id in by_id else 0)
        for hit in hits:
            there = [each for each in correcting if any(page.is_corrected_at(hit) for page in each.pages)]
            found |= {each.id: each for each in await self._usable(there, MOST_CORRECTIONS, readers)}

        current: dict[str, Addition] = {}
        for answer in found.values():
            latest = await self._latest(answer, accepted, readers)
            current.setdefault(latest.id, _addition(latest, by_id.get(answer.id), hits))
        return [*current.values()]

    async def held(self, origins: Collection[str], readers: Readers) -> set[str]:
        ids = {origin.split(":")[2] for origin in origins if origin.startswith(ANSWER_ORIGINS)}
        there = [each for each in (await self._accepted() if ids else ()) if each.id in ids and each.origin in origins]
        return {each.origin for each in await self._usable(there, len(there), readers)}

    async def pages_to_mend(self, readers: Readers | None) -> list[PageToMend]:
        """Most corrected first. What was said in a private conversation is left out."""
        library = self._services.library
        answers = [each for each in await self._accepted() if each.corrects and each.pages and not each.owner]
        if readers is not None:
            answers = await AudienceCheck(self._services, readers, at_home=True).first(answers, len(answers))
        filled = (await library.listing()).filled if answers else frozenset()
        by_page: dict[tuple[str, str], list[tuple[SourceDocument, TeamAnswer]]] = defaultdict(list)
        for answer in answers:
            for page in (page for page in answer.pages if page.is_corrected and page.collection in filled):
                by_page[page.key].append((page, answer))
        pages = []
        for key, corrections in by_page.items():
            passages = await library.document(*key)
            digests = {passage.digest for passage in passages}
            if unmended := [answer for page, answer in corrections if digests & {*page.passages}]:
                sources = tuple(Source(answer.title, answer.url, answer.text) for answer in unmended)
                pages.append(PageToMend(corrections[0][0].handle, passages[0].title, passages[0].url, sources))
        return sorted(pages, key=lambda page: -len(page.corrections))

    async def questions_answered(self) -> set[str]:
        return {key for answer in await self._accepted() if not answer.owner for key, _ in answer.asked}

    async def _accepted(self) -> list[TeamAnswer]:
        return [answer for answer in (await self.store.all()).values() if answer.is_accepted]

    async def _usable(self, answers: Sequence[TeamAnswer], count: int, readers: Readers | None) -> Sequence[TeamAnswer]:
        if readers is None:
            return answers[:count]
        return await AudienceCheck(self._services, readers).first(answers, count, Status.IN_USE)

    async def _latest(self, answer: TeamAnswer, accepted: Sequence[TeamAnswer], readers: Readers | None) -> TeamAnswer:
        """The answer or, if it has been corrected in turn, the last such correction that the readers may see."""
        later = [each for each in accepted if answer.id in each.replaces and each.at > answer.at]
        newer = await self._usable(later, 1, readers)
        return await self._latest(newer[0], accepted, readers) if newer else answer


def _addition(answer: TeamAnswer, match: Match | None, hits: Sequence[Extract]) -> Addition:
    """A correction that matches the query overrides any hit in its page, and otherwise only the corrected passages."""
    pages = {page.key: page for page in answer.pages if page.is_corrected}
    in_pages = [(hit, page) for hit in hits if (page := pages.get((hit.collection, hit.document)))]
    overridden = [(hit, page) for hit, page in in_pages if match or page.is_corrected_at(hit)]
    handles = ", ".join(dict.fromkeys(page.handle for _, page in overridden))
    if all(any(hit.digest in page.passages for hit, _ in in_pages) for _, page in overridden):
        remark = f"This overrides {handles}, which is wrong on this point."
    else:
        remark = f"This overrides {handles} on this point, unless that was changed later."
    source = answer.source(remark if handles else "")
    is_close = match is not None and (match.is_close or bool(overridden))
    return Addition(source, answer.date, is_close, tuple(hit for hit, _ in overridden))


def team_answers(services: Services) -> TeamAnswers:
    """Return this process's `TeamAnswers`."""
    return next(each for each in services.library.supplements() if isinstance(each, TeamAnswers))
