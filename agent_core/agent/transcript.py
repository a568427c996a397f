"""Everything that the model is shown during one run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from agent_core.agent.prompt import LAST_ANSWER, question_prompt
from agent_core.agent.question import Exchange, PastTurn, Question
from agent_core.conversation import Observation
from agent_core.models import Call, Entry, ModelEntry, ModelProfile, ToolEntry, UserEntry
from agent_core.text.data_tags import as_data

SHORTEST_CUT = 400
FORGOT = "The model could not read everything at once, so earlier questions in this thread were left out."
CUT = "The model could not read everything at once, so it saw only the start of the longest files and results."


class Transcript:
    def __init__(self, question: Question, memory: Sequence[PastTurn], profile: ModelProfile) -> None:
        self._question = question
        self._memory = memory
        self._profile = profile
        self._rounds: list[tuple[ModelEntry, Sequence[Observation]]] = []
        self._cut: int | None = None  # the length to which results and material are held after an overflow
        self.left_out: set[str] = set()  # what the asker must be told

    def add(self, entry: ModelEntry, observations: Sequence[Observation]) -> None:
        self._rounds.append((entry, observations))

    def add_exchange(self, exchange: Exchange) -> None:
        self.add(_calling(exchange), [exchange.observation])

    def entries(self, *, last: bool) -> list[Entry]:
        entries = [entry for turn in self._memory for entry in self._recalled(turn)]
        material = tuple(replace(item, text=item.text[: self._cut]) for item in self._question.material)
        entries.append(UserEntry(question_prompt(replace(self._question, material=material)), self._question.pictures))
        for entry, observations in self._rounds:
            entries += [entry, *self._results(observations)]
        return [*entries, UserEntry(LAST_ANSWER)] if last else entries

    def shrink(self) -> bool:
        """Drop the older half of memory, or else cut the longest texts in half. False if nothing more can go."""
        if self._memory:
            self._memory = self._memory[(len(self._memory) + 1) // 2 :]
            self.left_out.add(FORGOT)
            return True
        texts = [item.text for item in self._question.material]
        texts += [observation.text for _, observations in self._rounds for observation in observations]
        self._cut = (self._cut or max(map(len, texts), default=0)) // 2
        self.left_out.add(CUT)
        return self._cut >= SHORTEST_CUT

    def _recalled(self, turn: PastTurn) -> Iterator[Entry]:
        yield UserEntry(question_prompt(turn.question))
        for exchange in turn.exchanges:
            yield _calling(exchange)
            yield from self._results([exchange.observation])
        yield ModelEntry(turn.answer)

    def _results(self, observations: Iterable[Observation]) -> Iterator[ToolEntry]:
        for observation in observations:
            text = observation.text[: self._cut]
            yield ToolEntry(observation.id, text if self._profile.marks_tool_results else as_data(text))


def _calling(exchange: Exchange) -> ModelEntry:
    return ModelEntry("", (Call(exchange.call.id, exchange.call.tool, exchange.call.arguments),))
