"""Making memory and stored traces follow an edit or a deletion.

A turn that read the text loses it, along with its answer and its steps, which may restate it in any words. A later turn
of the thread knew it only from memory, and loses its answer and steps if they repeat a word that has gone. After an
edit that holds for the first turn too, so that mending a typo costs nothing.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from agent_core.agent import Material, PastTurn
from agent_core.conversation import Observation, Source, Thought, ToolCall, TraceStep
from agent_core.library.words import indexed_words
from agent_core.records.answers import ANSWERS, KeptAnswer, find_answer
from agent_core.records.kinds import Records
from agent_core.records.memory import MEMORY, Remembered
from agent_core.records.origins import turn_origin, uses_of
from agent_core.text.passages import STOP_WORDS, shorten

ERASED = "(Not kept: it drew on text that has since been changed, deleted or restricted.)"
_MEMORY_SPAN = 25  # turns. Past so many that do not repeat a text, no later turn can have had it in memory.


@dataclass(frozen=True, slots=True)
class Revision:
    origin: str
    text: str | None = None  # as it now reads; None if it has gone
    quoted: str = ""  # what a message now quotes


@dataclass(frozen=True, slots=True)
class _Turn:
    """The two forms in which a turn is stored. Either may have lapsed."""

    past: PastTurn | None
    kept: KeptAnswer | None


async def revise(records: Records, revision: Revision, asked: tuple[str, Sequence[str]] | None = None) -> set[str]:
    """Apply it to every stored turn, and return the words that have gone. Doing it twice changes nothing.

    If the origin is a question, `asked` is its own turn, with the keys of the threads that remember it.
    """
    all_gone: set[str] = set()
    uses: dict[str, Sequence[str]] = {**await uses_of(records, revision.origin), **dict([asked] if asked else [])}
    for id, threads in uses.items():
        before = await _load(records, id, threads)
        after, gone = _revised(before, revision, is_question=bool(asked and id == asked[0]))
        await _store(records, id, threads, before, after)
        await _revise_later_turns(records, id, gone)
        all_gone |= gone
    return all_gone


async def erase_answer(records: Records, turn: str, threads: Sequence[str]) -> None:
    """For a turn that had something in memory which was revised while it ran."""
    before = await _load(records, turn, threads)
    await _store(records, turn, threads, before, _erased(before))


def without(memory: Sequence[Remembered], origins: Collection[str]) -> list[PastTurn]:
    """A thread's memory as it would be if these origins were deleted. Nothing is stored."""
    turns, gone = [], set[str]()
    for remembered in memory:
        turn = _Turn(remembered.turn, None)
        lost = [origin for origin in remembered.origins if origin in origins]
        gone = gone.union(*(_revised(turn, Revision(origin), is_question=False)[1] for origin in lost))
        turns.append((_erased(turn) if lost else _without_words(turn, gone)).past or remembered.turn)
    return turns


def words_in(*texts: str) -> set[str]:
    return set(indexed_words(" ".join(texts)).split()) - STOP_WORDS


async def _revise_later_turns(records: Records, first: str, gone: set[str]) -> None:
    waiting, met = [(first, _MEMORY_SPAN)] if gone else [], {first}
    while waiting:
        previous, span = waiting.pop()
        for id, threads in (await uses_of(records, turn_origin(previous))).items():
            if id in met:
                continue
            met.add(id)
            before = await _load(records, id, threads)
            after = _without_words(before, gone)
            await _store(records, id, threads, before, after)
            if after != before or span > 1:
                waiting.append((id, _MEMORY_SPAN if after != before else span - 1))


async def _load(records: Records, id: str, threads: Sequence[str]) -> _Turn:
    copies = [await records.of(MEMORY, thread).get(id) for thread in threads]
    return _Turn(next((copy.turn for copy in copies if copy), None), await find_answer(records, id))


async def _store(records: Records, id: str, threads: Sequence[str], before: _Turn, after: _Turn) -> None:
    if after.kept and after.kept != before.kept:
        await records.of(ANSWERS, id).put({"answer": after.kept})
    for thread in threads if after.past != before.past else ():
        if after.past and (remembered := await records.of(MEMORY, thread).get(id)):
            await records.of(MEMORY, thread).put({id: replace(remembered, turn=after.past)})


def _revised(turn: _Turn, revision: Revision, *, is_question: bool) -> tuple[_Turn, set[str]]:
    """A turn that read the origin, as it must now be, and the words that have gone."""
    old = _texts_from(turn, revision.origin, is_question=is_question)
    reworded = _reworded(turn, revision, is_question=is_question)
    if revision.text is None or not old:
        return _erased(reworded), words_in(*(old or _written(turn)))
    gone = words_in(*old) - words_in(revision.text, revision.quoted)
    return _without_words(reworded, gone), gone


def _texts_from(turn: _Turn, origin: str, *, is_question: bool) -> list[str]:
    """What the turn still holds of an origin's text."""
    past, kept, is_file = turn.past, turn.kept, origin.endswith("/files")
    material = past.question.material if past else ()
    texts = [item.text for item in material if item.origin == origin]
    texts += [f"{item.label} {item.text}" for item in material if is_file and item.number]
    sources: list[Source] = [*(past.sources if past else ()), *(kept.answer.sources if kept else ())]
    sources += [source for step in (kept.trace if kept else ()) for source in getattr(step, "sources", ())]
    texts += [source.text for source in sources if source.origin == origin or (is_file and source.author)]
    if is_question:
        texts += [past.question.text if past else "", kept.message.text if kept else ""]
    return [text for text in texts if text]


def _reworded(turn: _Turn, revision: Revision, *, is_question: bool) -> _Turn:
    """With the origin's own text replaced, and no longer than it was allowed to be."""
    past, kept, text = turn.past, turn.kept, revision.text or ""
    if kept and is_question:
        kept = replace(kept, message=replace(kept.message, text=text))
    if past:
        now = revision.quoted if is_question else f"{text}\n{revision.quoted}".strip()
        material = tuple(
            replace(item, text=_fitted(now, item.text)) if item.origin == revision.origin else item
            for item in past.question.material
            if now or item.origin != revision.origin
        )
        asked = _fitted(text, past.question.text) or ERASED if is_question else past.question.text
        past = replace(past, question=replace(past.question, text=asked, material=material))
    return _Turn(past, kept)


def _fitted(new: str, old: str) -> str:
    return shorten(new, len(old) + 1000)


def _without_words(turn: _Turn, gone: set[str]) -> _Turn:
    """What the asker typed themselves does not count as repeated."""
    past, kept = turn.past, turn.kept
    if not (gone := gone and gone - words_in(past.question.text if past else "", kept.message.text if kept else "")):
        return turn
    if gone & words_in(*_written(turn)):
        return _erased(turn)
    if past:
        material = [item for item in past.question.material if item.origin or not gone & words_in(item.text)]
        past = _with_material(past, material)
    return _Turn(past, kept)


def _erased(turn: _Turn) -> _Turn:
    """Only what people wrote is left. Files can be read again."""
    past, kept = turn.past, turn.kept
    if past:
        past = replace(past, exchanges=(), answer=ERASED)
        past = _with_material(past, [item for item in past.question.material if item.origin])
    if kept:
        answer = replace(kept.answer, text=ERASED, sources=(), claims=(), unverified=())
        kept = replace(kept, answer=answer, trace=())
    return _Turn(past, kept)


def _with_material(past: PastTurn, material: Iterable[Material]) -> PastTurn:
    return replace(past, question=replace(past.question, material=tuple(material)))


def _written(turn: _Turn) -> list[str]:
    """The answer and the steps."""
    past, kept = turn.past, turn.kept
    steps: list[TraceStep] = [*(kept.trace if kept else ())]
    steps += [step for each in (past.exchanges if past else ()) for step in (each.call, each.observation)]
    texts = [past.answer if past else "", kept.answer.text if kept else ""]
    texts += [step.text for step in steps if isinstance(step, Thought | Observation)]
    texts += [str([*step.arguments.values()]) for step in steps if isinstance(step, ToolCall)]
    texts += [source.text for source in (kept.answer.sources if kept else ())]
    return [text for text in texts if text and text != ERASED]
