"""How the built-in model is taken through a step. Its server is scripted here: test_real_model.py has the real one."""

import random
from dataclasses import replace

import pytest

from agent_core.agent import Material, Question
from agent_core.agent.prompt import question_prompt
from agent_core.conversation import AnswerText, Usage
from agent_core.documents.readers import markers
from agent_core.models import SMALL_PROMPT, Call, Completion, ModelEntry, ToolEntry, ToolSpec, UserEntry
from agent_core.models.builtin import calls
from agent_core.models.builtin.prompt import prompt_for
from agent_core.models.builtin.steps import GuidedReply
from tests.models.asking import CALCULATE, Streamed, request

TEXT = {"type": "string"}
SEARCH = ToolSpec("wikipedia_search", "Find facts.", {"properties": {"query": TEXT}, "required": ["query"]})
WEATHER = ToolSpec("weather", "The weather.", {"properties": {"place": TEXT, "day": TEXT}})
READ_FILE = ToolSpec("read_file", "Read a file.", {"properties": {"name": TEXT}, "required": ["name"]})
TOOLS = [CALCULATE, SEARCH, WEATHER]
SEARCHED = [
    UserEntry("Where was the architect of Orle Hall born?"),
    ModelEntry("", (Call("a", SEARCH.name, {"query": "Orle Hall"}),)),
    ToolEntry(
        "a", "[1] Orle Hall: It is by Dame Ida Moe, from May 1931. <https://w.example/wiki/Orle>\n[2] Vik: By Al Rey."
    ),
]


async def step(entries, *replies, **fields):
    """What a step streams, and what it asked of the server. A number is the odds of Yes."""
    script, asked = iter(replies), []

    async def generate(generation):
        asked.append(generation)
        text = "Yes" if isinstance(reply := next(script), float) else reply
        for letter in text:
            yield AnswerText(letter)
        yield Completion(ModelEntry(text), "", Usage(10, 1), "small", odds={"Yes": reply})

    asking = request(entries, system=SMALL_PROMPT, **{"tools": TOOLS} | fields)
    *pieces, completion = [piece async for piece in GuidedReply(asking, generate).stream()]
    assert completion.usage == Usage(10 * len(replies), len(replies))
    return Streamed(pieces, completion), asked


def text_of(generation):
    return "\n".join(text for _, text in generation.prompt.fixed + generation.prompt.rest)


@pytest.mark.parametrize("seed", range(5))
def test_a_call_is_read_back_as_it_was_written_and_is_faulty_if_cut_off(seed):
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices('ab"\\\n,)(= é😀', k=rng.randrange(6)))

    for _ in range(100):
        names = [f"{letter}{word()}" for letter in "pqrs"[: rng.randrange(5)]]
        tool = ToolSpec("web_search", "", {"properties": dict.fromkeys(names, True), "required": names[:2]})
        given = [name for name in names if name in names[:2] or rng.random() < 0.5]
        arguments = {name: rng.choice([word(), -1.5, True, [word()], {word(): None}]) for name in given}
        text = calls.write(Call("", tool.name, arguments), [tool])
        call = calls.read(text, [tool])
        assert (call.tool, call.arguments, call.fault) == (tool.name, arguments, "")
        assert "cut off" in calls.read(text[: rng.randrange(text.index("(") + 1, len(text))], [tool]).fault


def test_a_teams_own_tool_keeps_a_name_that_is_also_an_alias():
    tools = [SEARCH, replace(SEARCH, name="look_up", extension=True)]
    assert [calls.read(calls.write(Call("", each.name, {"query": ""}), tools), tools).tool for each in tools] == [
        SEARCH.name,
        "look_up",
    ]


async def test_the_fixed_part_is_the_same_whatever_the_tools_instructions_and_date():
    question = Question("Why?", "Ann", "Friday 2 May 2031, 15:04 UTC", (Material("File", "Text."),), lessons=("terse",))
    own = replace(CALCULATE, name="headcount", extension=True)
    plain = prompt_for(request(system=SMALL_PROMPT))
    full = prompt_for(
        request([UserEntry(question_prompt(question))], system=f"{SMALL_PROMPT}\n\nBe kind.", tools=[own])
    )
    assert plain.fixed == full.fixed
    assert [text for _, text in full.rest] == [
        "Tool headcount(expression): Work out arithmetic.",
        "Those were examples. The real chat starts here. Today is Friday 2 May 2031.\n\nBe kind.",
        "Why?\n\n<data>\nFile:\nText.\n</data>\n\n<preferences>terse</preferences>",
    ]


@pytest.mark.parametrize("can_search", [True, False])
async def test_it_may_read_an_article_only_if_it_cannot_search_and_is_then_told_how(can_search):
    tools = [CALCULATE, replace(SEARCH, name="wikipedia_read"), *[SEARCH] * can_search]
    _, [asked] = await step([UserEntry("1+1?")], 'calculate("1+1")', tools=tools)
    assert ("wikipedia_read" in asked.grammar, "wikipedia_read" in text_of(asked)) == (not can_search, not can_search)


async def test_an_answer_is_stopped_where_it_copies_a_result_but_not_at_other_brackets():
    _, [_, asked] = await step(SEARCHED, 0.99, "In Vik.")
    lines = ["[2] Vik: By Al Rey.", "[1, 2, 3]", "[Vik](https://vik.example)", "[x] Done"]
    assert [line for line in lines if any(stop in f"So:\n{line}" for stop in asked.stops)] == lines[:1]


async def test_it_is_not_shown_words_that_a_document_crosses_out():
    rule = f"Dogs are {markers.struck('not' + markers.footnote('1'))} allowed [1]."
    turns = prompt_for(request([UserEntry(rule), SEARCHED[1], ToolEntry("a", rule)], system=SMALL_PROMPT)).rest
    assert [text for role, text in turns if role == "user"] == [
        "Dogs are allowed [1].",
        "Result:\nDogs are allowed [1].",
    ]


async def test_a_call_is_never_shown_as_text():
    streamed, _ = await step([UserEntry("Who is Ida Moe?")], 'look_up("Ida Moe")')
    assert (streamed.calls, streamed.ever_shown) == ([(SEARCH.name, {"query": "Ida Moe"})], "")


async def test_a_message_that_needs_no_tool_is_answered_without_the_examples():
    entries = [*SEARCHED, ModelEntry("In Vik."), UserEntry("what did I ask?")]
    streamed, [choosing, answering] = await step(entries, "reply()", "look, you asked about Orle Hall (twice).")
    assert streamed.ever_shown == streamed.entry.text == "look, you asked about Orle Hall (twice)."
    assert "Middlemarch" in text_of(choosing) and "Middlemarch" not in text_of(answering)
    assert "Orle Hall born?\nIn Vik.\nwhat did I ask?" in text_of(answering)


async def test_unless_it_is_sure_after_a_search_it_must_search_for_a_new_name():
    streamed, [_, searching] = await step(SEARCHED, 0.9, 'look_up("Ida Moe born")')
    assert streamed.calls == [(SEARCH.name, {"query": "Ida Moe born"})]
    openings = searching.grammar.partition(") (")[0]
    assert [name in openings for name in ('"Ida Moe', "Orle", "Al Rey")] == [True, False, False]
    assert "w.example" not in text_of(searching)


async def test_the_advice_after_a_failed_search_holds_no_name_to_look_up():
    entries = [*SEARCHED[:2], ToolEntry("a", "Error: Nothing matches. Call it again with other words.")]
    streamed, _ = await step(entries, "I found nothing.")
    assert (streamed.calls, streamed.shown) == ([], "I found nothing.")


def with_file(question, number=1):
    passage = Material("audit.html", "The audit is on 17 June.", number=number)
    return [UserEntry(question_prompt(Question(question, material=(passage,))))]


async def test_a_question_about_a_file_is_answered_from_it_without_the_examples_for_files():
    streamed, asked = await step(with_file("When is it?"), 0.8, "On 17 June [1].", tools=[*TOOLS, READ_FILE])
    assert streamed.shown == "On 17 June [1]."
    assert [("17 June" in text_of(each), "lease" in text_of(each)) for each in asked] == [(True, False)] * 2
    assert "calculate(" in asked[1].grammar and "look_up(" not in asked[1].grammar


async def test_another_question_beside_a_file_has_every_tool():
    streamed, [_, choosing] = await step(with_file("Rain in Vik?"), 0.2, 'weather("Vik")', tools=[*TOOLS, READ_FILE])
    assert streamed.calls == [("weather", {"place": "Vik"})]
    assert "read_file(" in choosing.grammar


@pytest.mark.parametrize(
    ("number", "offered"),
    [(0, ["read_file"]), (1, []), (1, ["read_file", "query_table"]), (1, ["read_file", "compare_files"])],
)
async def test_it_must_choose_a_tool_unless_it_is_shown_passages_of_a_lone_document(number, offered):
    tools = [*TOOLS, *(replace(READ_FILE, name=name) for name in offered)]
    _, [choosing] = await step(with_file("When is it?", number), 'look_up("audit")', tools=tools)
    assert "look_up(" in choosing.grammar


async def test_once_it_is_sure_it_may_answer_or_calculate_but_not_search():
    streamed, [_, answering] = await step(SEARCHED, 0.99, "In Vik [2].")
    assert streamed.shown == "In Vik [2]."
    assert "calculate(" in answering.grammar and "look_up(" not in answering.grammar


async def test_a_repeated_call_becomes_an_answer():
    entries = [
        UserEntry("1/0?"),
        ModelEntry("", (Call("a", "calculate", {"expression": "1/0"}),)),
        ToolEntry("a", "No."),
    ]
    streamed, [_, answering] = await step(entries, 'calculate("1/0")', "It has no value.")
    assert (streamed.calls, streamed.shown) == ([], "It has no value.")
    assert "calculate" not in answering.grammar


@pytest.mark.parametrize(
    ("asked", "place"),
    [
        ("rain in Цюрих?", "Zürich"),
        ("zrh weather", "Zürich"),
        ("is it going to rain?", ""),
        ("What's it like out?", ""),
    ],
)
async def test_a_place_that_nobody_named_is_left_out_of_a_call_for_the_weather(asked, place):
    streamed, _ = await step([UserEntry(asked)], 'weather("Zürich", day="today")')
    assert streamed.calls == [("weather", {"place": place, "day": "today"})]
