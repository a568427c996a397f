"""One streamed turn with one tool call, in each stack: `stacks.py NAME URL TURNS AT_ONCE` prints its CPU ms a turn.

It imports nothing of the tests', since the peers run it in their own environment.
"""

import asyncio
import sys
import time

KEY, MODEL, QUESTION = "sk-standin-0123456789", "standin", "What is 6 times 7?"


async def multiply(a: int, b: int) -> str:
    """Multiply two numbers."""
    return str(a * b)


async def footnote(url, measure):
    from agent_core import Agent, AnswerText, Settings, tool

    async def turn():
        return "".join([step.text async for step in agent.run(QUESTION) if isinstance(step, AnswerText)])

    async with Agent.open(
        Settings(openai_base_url=url, openai_api_key=KEY, openai_model=MODEL), [tool(multiply)]
    ) as agent:
        await measure(turn)


async def langchain(url, measure):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    agent = create_agent(ChatOpenAI(base_url=url, api_key=KEY, model=MODEL), [multiply])

    async def turn():
        stream = agent.astream({"messages": [("user", QUESTION)]}, stream_mode="messages")
        return "".join([chunk.content async for chunk, _ in stream if chunk.type != "tool"])

    await measure(turn)


async def openai_agents(url, measure):
    import agents
    from openai import AsyncOpenAI

    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=url, api_key=KEY))
    agent = agents.Agent("peer", model=model, tools=[agents.function_tool(multiply)])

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

    agent = Agent(OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url, api_key=KEY)), tools=[multiply])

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
