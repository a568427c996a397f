"""How often the asker must approve an outbound call, on questions that mix a handbook with the web.

It uses the model that the environment names. The handbook, the questions and the search results are model-written, and
the results are no source of facts. Each question is a new thread, and every request is approved.
"""

import argparse
import asyncio
import json
import tempfile
from pathlib import Path

from agent_core import Agent, Observation
from agent_core.retrieval import Library
from agent_core.settings import Settings
from agent_core.tools.loader import BUILT_IN
from tests.retrieval.handbook import add
from tests.standins import services

HERE = Path(__file__).parent


async def ask(agent, question, seats):
    """The tools that it used, and the first call that needed approval."""
    held = []

    async def approve(call):
        held.append(call)
        return True

    context = agent.context(question)
    context.outbound.approve = approve
    async with seats:
        tools = [step.tool async for step in agent.run(question, context=context) if isinstance(step, Observation)]
    print(json.dumps({"question": question, "tools": tools, "asked": held[0].arguments if held else None}), flush=True)
    return set(tools), bool(held)


async def main(at_once):
    rows = [json.loads(line) for line in (HERE / "questions.jsonl").read_text().splitlines()]
    services.PAGES[:] = [(row["title"], f"https://example.com/{n}", row["snippet"]) for n, row in enumerate(rows)]
    async with services.services() as web:
        with tempfile.TemporaryDirectory() as folder:
            settings = Settings(**web.settings, data_dir=folder, disabled_tools=["read_page"])
            with Library(settings) as library:
                await add(library, HERE / "handbook.md", embed=True, about="leave, travel, IT, pay and other policies")
            async with Agent.open(settings) as agent:
                seats = asyncio.Semaphore(at_once)
                results = await asyncio.gather(*(ask(agent, row["question"], seats) for row in rows))
    public = {"weather", *(tool.name for tool in BUILT_IN if tool.privacy == "public")}
    both = sum("search_library" in tools and bool(tools & public) for tools, _ in results)
    print(f"Approval was asked on {sum(asked for _, asked in results)} of {len(rows)}. {both} used both sources.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--at-once", type=int, default=1)
    asyncio.run(main(parser.parse_args().at_once))
