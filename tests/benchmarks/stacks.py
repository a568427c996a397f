"""One streamed turn with one tool call, in each stack: `stacks.py NAME URL TURNS AT_ONCE` prints its CPU ms a turn.

The peers make no verifier's call, so Footnote runs with verification off. It still checks citations and links.
It imports nothing of the tests', since the peers run it in their own environment.
"""

import asyncio
import sys
import time

KEY, MODEL, QUESTION = "sk-standin-0123456789", "standin", "When do the ferries leave?"
PORTS = ["Aberdeen", "Bergen", "Calais", "Dover", "Esbjerg", "Felixstowe", "Gdynia", "Harwich", "Immingham", "Kiel"]
FACTS = [
    f"The ferry from {port} carries {310 + 37 * n} passengers, and it leaves the outer harbour on each weekday morning"
    for n, port in enumerate(PORTS)
]
PAGE = " ".join(
    f"{fact}. Tickets for it are sold at the pier in {port}." for fact, port in zip(FACTS, PORTS, strict=True)
)
ANSWER = "".join(f"{fact} [1]. " for fact in FACTS) + "END"


async def timetable(line: str) -> str:
    """Look up a ferry line."""
    return PAGE


async def footnote(url, measure):
    from agent_core import Agent, AnswerText, Settings, Source, ToolResult, tool

    async def timetable(line: str) -> ToolResult:
        """Look up a ferry line."""
        return ToolResult(sources=(Source("Timetable", "https://example.com/ferries", PAGE),))

    async def turn():
        steps = [step async for step in agent.run(QUESTION)]
        assert steps[-1].cited and steps[-1].sources and not steps[-1].claims, "it should be cited, and not verified"
        return "".join(step.text for step in steps if isinstance(step, AnswerText))

    settings = Settings(openai_base_url=url, openai_api_key=KEY, openai_model=MODEL, verify=False)
    async with Agent.open(settings, [tool(timetable)]) as agent:
        await measure(turn)


async def langchain(url, measure):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    agent = create_agent(ChatOpenAI(base_url=url, api_key=KEY, model=MODEL), [timetable])

    async def turn():
        stream = agent.astream({"messages": [("user", QUESTION)]}, stream_mode="messages")
        return "".join([chunk.content async for chunk, _ in stream if chunk.type != "tool"])

    await measure(turn)


async def openai_agents(url, measure):
    import agents
    from openai import AsyncOpenAI

    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=url, api_key=KEY))
    agent = agents.Agent("peer", model=model, tools=[agents.function_tool(timetable)])

    async def turn():
        events = [
            e.data async for e in agents.Runner.run_streamed(agent, QUESTION).stream_events() if hasattr(e, "data")
        ]
        return "".join(event.delta for event in events if event.type == "response.output_text.delta")

    await measure(turn)


async def pydantic_ai(url, measure):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    agent = Agent(OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url, api_key=KEY)), tools=[timetable])

    async def turn():
        async with agent.run_stream(QUESTION) as result:
            return "".join([text async for text in result.stream_text(delta=True, debounce_by=None)])

    await measure(turn)


async def main(name, url, turns, at_once):
    async def measure(turn):
        await asyncio.gather(*(turn() for _ in range(int(at_once))))
        started = time.process_time()
        for _ in range(int(turns) // int(at_once)):
            assert all(text.endswith("END") for text in await asyncio.gather(*(turn() for _ in range(int(at_once)))))
        print((time.process_time() - started) / int(turns) * 1000)

    await globals()[name](url, measure)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
