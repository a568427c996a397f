"""Takes the built-in model through one step of the agent's loop: a tool call, or the answer.

Left to itself it answers from memory, or stops after one search and guesses the rest. So a grammar makes each choice
explicit. After a question, it must write a call or say that none is needed, unless the question is about a file that
it is shown. After a search, it is asked whether the results hold the answer, and if it is not sure, it can write only a
further search.
"""

import calendar
import json
import re
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from itertools import takewhile

from agent_core.conversation import AnswerText, Retraction, Usage
from agent_core.models.builtin import calls
from agent_core.models.builtin.prompt import (
    NO_TOOL,
    SMALL_PROMPT,
    Prompt,
    chat_prompt_for,
    has_sources,
    prompt_for,
    question_in,
    usable,
    without_date,
)
from agent_core.models.protocol import Call, Completion, Entry, ModelEntry, Pieces, Request, ToolEntry, UserEntry
from agent_core.text.names import names_in
from agent_core.text.passages import terms

SEARCH = "wikipedia_search"
# After the first and the second search: how likely Yes must be for the model to stop. It leans far towards Yes.
SURE = (0.93, 0.3)
IS_ANSWERED = "Question: {}\nDo the results state the exact answer? Yes or No."
IS_ABOUT_FILE = "Question: {}\nIs the question about the data above? Yes or No."
LOOK_FURTHER = "Question: {}\nThe results lack the answer. Which other name should be looked up next?"
REMINDER = "Question: {}"  # after a long result, it has lost sight of it
_ANSWER = r"[^a-z<\[\n] [^\x00]*"  # so it is neither a call nor a copy of a result
# Past these, it only repeats its prompt. A line of an answer may begin with another bracket, as a link does.
_STOPS = ("\nResult:", "\nQuestion:", *(f"\n[{number}] " for number in range(1, 30)))
_WEATHER_TALK = """weather forecast temperature like look looking going rain snow sunny windy cold warm hot hotter
colder out nice need take wear bring coat jacket umbrella outside here now right today tonight tomorrow morning
afternoon evening week weekend monday tuesday wednesday thursday friday saturday sunday next hi hello please s"""
_SHORT_CHAT_CHARS = 1_500  # a chat this short is quickly read again without the examples


@dataclass(frozen=True, slots=True)
class Generation:
    """One request to the server."""

    prompt: Prompt
    grammar: str = ""
    stops: Sequence[str] = ()
    wants_odds: bool = False


class GuidedReply:
    """The reply to one request that has tools."""

    def __init__(self, request: Request, generate: Callable[[Generation], Pieces]) -> None:
        self._request, self._generate = replace(request, tools=usable(request.tools)), generate
        self._prompt = prompt_for(self._request)
        self._made = _calls_since_question(request.entries)
        self._usage = Usage()

    async def stream(self) -> Pieces:
        """Yield an answer's text as it comes, and then the `Completion`."""
        for choose in (self._next_move, self._answer):
            written, shown = "", 0
            async with aclosing(self._generate(await choose())) as pieces:
                async for piece in pieces:
                    if isinstance(piece, Completion):
                        completion, self._usage = piece, self._usage + piece.usage
                    elif isinstance(piece, Retraction):
                        written, shown = "", 0
                        yield piece
                    elif not self._may_be_call(written := written + piece.text):
                        yield AnswerText(written[shown:])
                        shown = len(written)
            if entry := self._entry(completion.entry.text):
                break
        yield replace(completion, entry=entry or completion.entry, usage=self._usage)

    async def _next_move(self) -> Generation:
        request = self._request
        if not request.may_call:
            return await self._answer()
        if isinstance(result := request.entries[-1], ToolEntry):
            return await self._after_result(result.text)
        if from_file := await self._from_file():
            return from_file
        return Generation(self._prompt, calls.grammar(request.tools, f'"{NO_TOOL}"'))

    async def _from_file(self) -> Generation | None:
        """Have it answer from the passages that came with the question, if it says that the question is about them.

        Made to choose a tool, it would search Wikipedia for the file's words. It is not shown the examples for files,
        whose "lease" it would answer about. Tables, and files that can be compared, are better left to their tools.
        """
        request, offered = self._request, {tool.name for tool in self._request.tools}
        if "read_file" not in offered or offered & {"query_table", "compare_files"} or not has_sources(request.entries):
            return None
        tools = [tool for tool in request.tools if tool.name in ("calculate", "convert_units")]
        prompt, question = prompt_for(replace(request, tools=tools)), question_in(request.entries)
        if await self._odds_of_yes(prompt.asking(IS_ABOUT_FILE.format(question))) < 0.5:
            return None
        return Generation(prompt.asking(REMINDER.format(question)), calls.grammar(tools, _ANSWER), _STOPS)

    async def _answer(self) -> Generation:
        """Have it answer, since it needs no tool, or may call none, or only repeated a call."""
        chat = chat_prompt_for(self._request)
        is_short = sum(len(text) for _, text in chat.rest[1:]) <= _SHORT_CHAT_CHARS
        if is_short and self._request.may_call and not self._made:
            return Generation(chat)
        return Generation(self._prompt, f"root ::= {_ANSWER}", _STOPS)

    async def _after_result(self, result: str) -> Generation:
        question, tools, latest = question_in(self._request.entries), self._request.tools, self._made[-1].tool
        queries = [str(call.arguments.get("query")) for call in self._made if call.tool == SEARCH]
        names = _names_to_look_up(question, result, queries) if latest == SEARCH and len(queries) <= len(SURE) else []
        check = self._prompt.asking(IS_ANSWERED.format(question))
        if names and await self._odds_of_yes(check) < SURE[len(queries) - 1]:
            grammar = _search_for(calls.name_of(SEARCH, tools), names, question)
            return Generation(self._prompt.asking(LOOK_FURTHER.format(question)), grammar)
        # Reminded of "now divide that by 8" after the division, it would divide again.
        prompt = self._prompt if latest == "calculate" else self._prompt.asking(REMINDER.format(question))
        others = [tool for tool in tools if not (queries and tool.name == SEARCH)]
        return Generation(prompt, calls.grammar(others, _ANSWER), _STOPS)

    async def _odds_of_yes(self, prompt: Prompt) -> float:
        async with aclosing(self._generate(Generation(prompt, wants_odds=True))) as pieces:
            [completion] = [piece async for piece in pieces if isinstance(piece, Completion)]
        self._usage += completion.usage
        return completion.odds.get("Yes", 0)

    def _may_be_call(self, text: str) -> bool:
        return NO_TOOL.startswith(text) or calls.may_be_call(text, self._request.tools)

    def _entry(self, text: str) -> ModelEntry | None:
        """None if it has yet to answer: it wants no tool, or repeats a call, as it does after one that failed."""
        if not ("(" in text and self._may_be_call(text)):
            return ModelEntry(text)
        if text == NO_TOOL:
            return None
        call = calls.read(text, self._request.tools)
        if call.tool == "weather" and "place" in call.arguments and self._names_no_place():
            call = replace(call, arguments=call.arguments | {"place": ""})  # given no place, it makes one up
        is_repeat = any((call.tool, call.arguments) == (each.tool, each.arguments) for each in self._made)
        return None if is_repeat else ModelEntry("", (call,))

    def _names_no_place(self) -> bool:
        said = [without_date(entry.text) for entry in self._request.entries if isinstance(entry, UserEntry)]
        return terms(" ".join([self._request.system.removeprefix(SMALL_PROMPT), *said])) <= terms(_WEATHER_TALK)


def _calls_since_question(entries: Sequence[Entry]) -> list[Call]:
    since = takewhile(lambda entry: not isinstance(entry, UserEntry), reversed(entries))
    return [entry.calls[0] for entry in since if isinstance(entry, ModelEntry) and entry.calls][::-1]


def _names_to_look_up(question: str, result: str, queries: Sequence[str]) -> list[str]:
    """The names in the question and in the best hit, but for those that have been searched for.

    Each is also given without its first words, as "Prime Minister Ida Moe" must be.
    """
    best_hit = result.partition("\n")[0] if result.startswith("[") else ""  # a failed search gives only advice
    title, _, text = best_hit.partition(": ")
    known = [terms(each) for each in (title, *queries, *calendar.month_name)]
    runs = [name.split() for name in (*names_in(question), *names_in(text))]
    names = dict.fromkeys(" ".join(words[at:]) for words in runs for at, word in enumerate(words) if word[0].isupper())
    return [name for name in names if not any(terms(name) <= each for each in known)]


def _search_for(tool: str, names: Sequence[str], question: str) -> str:
    """A grammar for a search for one of these names, with up to three words of the question.

    Free to choose, it repeats its last search.
    """
    openings = [f"{tool}({json.dumps(name, ensure_ascii=False)[:-1]}" for name in names]
    words = [f" {word}" for word in re.findall(r"\w+", question) if terms(word)]
    return rf'root ::= {calls.one_of(openings)} {calls.one_of(["", *words])}{{3}} "\")"'
