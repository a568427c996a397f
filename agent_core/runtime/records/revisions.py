"""Updates memory and stored answers after a message, file or passage is edited or deleted.

After a deletion, a turn that read the text loses it. It also loses its answer and its steps, which may restate the text
in other words. Later turns of the thread knew the text only from memory, so they lose their answer and steps only if
those repeat a word that has gone. After an edit, that milder rule applies to the first turn too, so that fixing a typo
erases nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from agent_core.agent import Material, PastTurn
from agent_core.conversation import Answer, Observation, Source, Thought, ToolCall, TraceStep
from agent_core.retrieval.listing import ORIGINS
from agent_core.runtime.records.answers import ANSWERS, StoredAnswer, find_answer
from agent_core.runtime.records.kinds import Records
from agent_core.runtime.records.memory import MEMORY, StoredTurn
from agent_core.runtime.records.origins import USES, turn_origin, uses_of
from agent_core.runtime.records.watches import drop_watch
from agent_core.text.passages import STOP_WORDS, shorten
from agent_core.text.words import indexed_words

ERASED = "(Not kept: it drew on text that has since been changed, deleted or restricted.)"
_MEMORY_SPAN = 25  # after this many turns that do not repeat a text, no later turn can have had it in memory


@dataclass(frozen=True, slots=True)
class Revision:
    origin: str
    text: str | None = None  # as it now reads; None if it has gone
    quoted: str = ""  # what a message now quotes
    names: str = ""  # the names of the deleted files, which later turns may list
    is_supplement: bool = False  # its origin is the library's, but it is no document, as a team answer is not


@dataclass(frozen=True, slots=True)
class _Turn:
    """The two forms in which a turn is stored. Either may have lapsed."""

    past: PastTurn | None
    stored: StoredAnswer | None


async def revise(records: Records, *revisions: Revision) -> None:
    """Apply the revisions to every stored turn that drew on their origins. Doing it twice changes nothing."""
    by_turn: dict[str, list[Revision]] = defaultdict(list)
    threads: dict[str, list[str]] = {}
    for revision in revisions:
        for id, remembering in (await uses_of(records, revision.origin)).items():
            by_turn[id].append(revision)
            threads[id] = remembering
    for id, its_revisions in by_turn.items():
        for origin in await _apply(records, id, threads[id], its_revisions, is_question=False):
            await records.of(USES, origin).remove(*(f"{id} {thread}" for thread in threads[id]))


async def revise_question(records: Records, revision: Revision, turn: str, threads: Sequence[str]) -> None:
    """Apply a question's revision to the turn that answered it. `threads` are the keys of those that remember it."""
    await _apply(records, turn, threads, [revision], is_question=True)


async def erase_answer(records: Records, turn: str, threads: Sequence[str]) -> None:
    """Erase a turn's answer and steps, for when it may have drawn on revised text whose words are not known."""
    before = await _load(records, turn, threads)
    await _store(records, turn, threads, before, _erased(before), keeps_watch=False)


async def find_intact_answer(records: Records, turn: str) -> StoredAnswer | None:
    """None if the answer has been removed, or erased with its asker or with a source."""
    stored = await find_answer(records, turn)
    return stored if stored and stored.answer.text != ERASED else None


def memory_without(memory: Sequence[StoredTurn], origins: Collection[str]) -> list[PastTurn]:
    """A thread's memory as it would be if these origins were deleted. Nothing is stored."""
    turns, gone = [], set[str]()
    for remembered in memory:
        turn = _Turn(remembered.turn, None)
        lost = [Revision(origin) for origin in remembered.origins if origin in origins]
        for revision in lost:
            gone |= _words_gone(turn, revision, _texts_from(turn, revision, is_question=False))
        turns.append((_erased(turn) if lost else _without_words(turn, gone)).past or remembered.turn)
    return turns


def words_in(*texts: str) -> set[str]:
    return set(indexed_words(" ".join(texts)).split()) - STOP_WORDS


async def _apply(
    records: Records, id: str, threads: Sequence[str], revisions: Sequence[Revision], *, is_question: bool
) -> list[str]:
    """Apply revisions to one turn and those after it, and return the origins of which it now holds nothing.

    The later turns are changed first, since that needs this turn's old text.
    """
    before = after = await _load(records, id, threads)
    old = {each.origin: _texts_from(before, each, is_question=is_question) for each in revisions}
    gone: set[str] = set()
    for revision in revisions:
        after = _with_new_text(after, revision, is_question=is_question)
        gone |= _words_gone(before, revision, old[revision.origin])
    lost = [each.origin for each in revisions if each.text is None or not old[each.origin]]
    is_erased = before != _Turn(None, None) and not _model_texts(before)
    keeps_watch = all(each.origin.startswith(ORIGINS) and not each.is_supplement for each in revisions)
    change_later_turns = partial(_change_later_turns, records, id, keeps_watch=keeps_watch)
    if is_erased and not is_question and not all(old.values()):  # it no longer shows which words to look for
        await change_later_turns(_erased, follows_repeats=False)
    elif gone:
        await change_later_turns(partial(_without_words, gone=gone), follows_repeats=True)
    after = _erased(after) if lost else _without_words(after, gone)
    await _store(records, id, threads, before, after, keeps_watch=keeps_watch)
    return lost


async def _change_later_turns(
    records: Records, first: str, change: Callable[[_Turn], _Turn], *, follows_repeats: bool, keeps_watch: bool
) -> None:
    """Apply `change` to the later turns that may have had the turn `first` in memory.

    With `follows_repeats`, it also goes on to the turns that may have had a changed turn in memory.
    """
    waiting, met = [(first, _MEMORY_SPAN)], {first}
    while waiting:
        previous, span = waiting.pop()
        for id, threads in (await uses_of(records, turn_origin(previous))).items():
            if id in met:
                continue
            met.add(id)
            before = await _load(records, id, threads)
            after = change(before)
            await _store(records, id, threads, before, after, keeps_watch=keeps_watch)
            if follows_repeats and after != before:
                waiting.append((id, _MEMORY_SPAN))
            elif span > 1:
                waiting.append((id, span - 1))


async def _load(records: Records, id: str, threads: Sequence[str]) -> _Turn:
    copies = [await records.of(MEMORY, thread).get(id) for thread in threads]
    return _Turn(next((copy.turn for copy in copies if copy), None), await find_answer(records, id))


async def _store(
    records: Records, id: str, threads: Sequence[str], before: _Turn, after: _Turn, *, keeps_watch: bool
) -> None:
    """An erased answer keeps its watched claims only if a document changed, since they must then be checked again."""
    if after.stored and after.stored.answer.text == ERASED and not keeps_watch:
        await drop_watch(records, id)
    if after.stored and after.stored != before.stored:
        await records.of(ANSWERS, id).put({"answer": after.stored})
    for thread in threads if after.past != before.past else ():
        if after.past and (remembered := await records.of(MEMORY, thread).get(id)):
            await records.of(MEMORY, thread).put({id: replace(remembered, turn=after.past)})


def _words_gone(turn: _Turn, revision: Revision, old: Sequence[str]) -> set[str]:
    """Return the words that a revision removed.

    If the turn kept none of the old text, the words of its answer and steps are used instead.
    """
    return words_in(*(old or _model_texts(turn)), revision.names) - words_in(revision.text or "", revision.quoted)


def _texts_from(turn: _Turn, revision: Revision, *, is_question: bool) -> list[str]:
    """What the turn still holds of an origin's text."""
    origin = revision.origin
    past, stored, is_file = turn.past, turn.stored, origin.endswith("/files")
    material = past.question.material if past else ()
    texts = [item.text for item in material if item.origin == origin]
    texts += [item.text for item in material if is_file and item.is_passage]
    sources: list[Source] = [*(past.sources if past else ()), *(stored.answer.sources if stored else ())]
    sources += [source for step in (stored.trace if stored else ()) for source in getattr(step, "sources", ())]
    texts += [
        source.text_with_context
        for source in sources
        if source.origin == origin or (is_file and source.author and not source.is_remark)
    ]
    if is_question:
        texts += [past.question.text if past else "", stored.message.text if stored else ""]
    return [text for text in texts if text and text != ERASED]


def _with_new_text(turn: _Turn, revision: Revision, *, is_question: bool) -> _Turn:
    """Return the turn with its copy of the origin's text replaced, and cut to about the length of the old copy."""
    past, stored, text = turn.past, turn.stored, revision.text or ""
    now = revision.quoted if is_question else f"{text}\n{revision.quoted}".strip()
    if stored and is_question:
        stored = replace(stored, message=replace(stored.message, text=text))
    elif stored:
        stored = replace(stored, answer=_with_new_remark(stored.answer, revision.origin, now))
    if past:
        material = tuple(
            replace(item, text=_capped_like(now, item.text)) if item.origin == revision.origin else item
            for item in past.question.material
            if now or item.origin != revision.origin
        )
        asked = _capped_like(text, past.question.text) or ERASED if is_question else past.question.text
        past = replace(past, question=replace(past.question, text=asked, material=material))
    return _Turn(past, stored)


def _with_new_remark(answer: Answer, origin: str, text: str) -> Answer:
    """Update a remark that the answer cites. A quotation from it stays only if the remark still holds those words."""

    def kept(source: Source) -> Source:
        return replace(source, text="") if source.origin == origin and source.text not in text else source

    sources = tuple(
        replace(source, text=_capped_like(text, source.text)) if source.origin == origin else source
        for source in answer.sources
    )
    return replace(answer.with_sources(kept), sources=sources)


def _capped_like(new: str, old: str) -> str:
    return shorten(new, len(old) + 1000)


def _without_words(turn: _Turn, gone: set[str]) -> _Turn:
    """Erase the turn's answer and steps if they repeat a word in `gone`.

    A word does not count if the turn also has it from its own question, earlier messages or documents. A query's
    result is no document, since it can echo the query.
    """
    past, stored = turn.past, turn.stored
    own = [past.question.text if past else "", stored.message.text if stored else ""]
    if past:
        own += [item.text for item in past.question.material if item.origin]
        own += [source.text_with_context for source in past.sources if source.origin and not source.is_result]
    if not (gone := gone and gone - words_in(*own)):
        return turn
    if gone & words_in(*_model_texts(turn)):
        return _erased(turn)
    if past:
        material = [item for item in past.question.material if item.origin or not gone & words_in(item.text)]
        past = _with_material(past, material)
    return _Turn(past, stored)


def _erased(turn: _Turn) -> _Turn:
    """Return the turn without its answer, steps and file passages. What people wrote stays."""
    past, stored = turn.past, turn.stored
    if past:
        past = replace(past, exchanges=(), answer=ERASED)
        past = _with_material(past, [item for item in past.question.material if item.origin])
    if stored:
        answer = replace(stored.answer, text=ERASED, sources=(), claims=())
        stored = replace(stored, answer=answer, trace=())
    return _Turn(past, stored)


def _with_material(past: PastTurn, material: Iterable[Material]) -> PastTurn:
    return replace(past, question=replace(past.question, material=tuple(material)))


def _model_texts(turn: _Turn) -> list[str]:
    """Return the texts of the turn's answer, its steps, its cited sources and its claims."""
    past, stored = turn.past, turn.stored
    steps: list[TraceStep] = [*(stored.trace if stored else ())]
    steps += [step for each in (past.exchanges if past else ()) for step in (each.call, each.observation)]
    texts = [past.answer if past else "", stored.answer.text if stored else ""]
    texts += [step.text for step in steps if isinstance(step, Thought | Observation)]
    texts += [str([*step.arguments.values()]) for step in steps if isinstance(step, ToolCall)]
    if stored:
        texts += [source.text_with_context for source in (*stored.answer.sources, *stored.answer.quotations)]
        texts += [claim.text for claim in stored.answer.claims]
    return [text for text in texts if text and text != ERASED]
