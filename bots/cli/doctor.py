"""`footnote doctor`: try everything that the settings name."""

import asyncio
from collections.abc import Callable, Collection, Coroutine
from dataclasses import replace
from importlib.util import find_spec

import typer
from pydantic import SecretStr

from agent_core.conversation import Check, ToolCall
from agent_core.settings import Settings, SetupError, load_settings
from agent_core.settings.disk_check import require_lasting_store
from bots.cli.logs import configure_logging
from bots.printable import printable

Checker = Callable[[Settings], Coroutine[None, None, list[Check]]]

_SUM = "What is 8317 times 296?"


def doctor() -> None:
    """Check the tokens, the store, the library, the tools and the model."""
    settings = load_settings()
    # Hide warnings, since the checks report the same things.
    configure_logging(settings.model_copy(update={"log_level": "error"}) if settings.log_level == "info" else settings)
    parts = {"Slack": slack, "Discord": discord, "Store": storage, "Library": library, "Ids": audiences}
    parts |= {"Tools": tools, "Model": model}
    if settings.fallback_model or settings.fallback_base_url or settings.fallback_api_key:
        parts["Fallback model"] = fallback
    if settings.verify_model:
        parts["Verifier"] = verifier
    parts |= {"Prices": prices, "Traces": traces}
    checks = [check for name, checker in parts.items() for check in report(name, checker, settings)]
    failed = sum(not check.ok for check in checks)
    print(f"\n{failed} of {len(checks)} checks failed." if failed else f"\nAll {len(checks)} checks passed.")
    raise typer.Exit(1 if failed else 0)


def report(name: str, checker: Checker, settings: Settings) -> list[Check]:
    """Run one part's checks, and print them."""
    try:
        checks = asyncio.run(checker(settings))
    except SetupError as error:
        checks = [Check(name, False, str(error))]
    for check in checks:
        line = settings.redact(f"{'ok  ' if check.ok else 'FAIL'}  {check.name}: {check.detail}")
        print(printable(line).replace("\n", "\n      "), flush=True)
    return checks


async def slack(settings: Settings) -> list[Check]:
    if not settings.uses_slack:
        return [Check("Slack", True, "Not set up. `footnote init` adds it.")]
    from bots.slack import Slack

    return await Slack(settings).check()


async def discord(settings: Settings) -> list[Check]:
    if not settings.discord_token:
        return [Check("Discord", True, "Not set up. `footnote init` adds it.")]
    from bots.discord import Discord

    return await Discord(settings).check()


async def storage(settings: Settings) -> list[Check]:
    from agent_core.store import check_storage

    require_lasting_store(settings)
    return await check_storage(settings)


async def library(settings: Settings) -> list[Check]:
    from agent_core.retrieval import check_library

    return await check_library(settings)


async def audiences(settings: Settings) -> list[Check]:
    from bots.cli.audiences import check_audiences

    return await check_audiences(settings)


async def tools(settings: Settings, only: Collection[str] = ()) -> list[Check]:
    from agent_core.runtime.toolset import check_channel_tools
    from agent_core.settings.channels import read_channels
    from agent_core.tools import Cache, Context, Http, check_tools
    from agent_core.wiring import load_features

    if only:
        settings = settings.model_copy(update={"mcp_file": None, "tool_modules": ()})
    registry = load_features()
    async with registry.open_tools(settings) as loaded, Http(settings) as http:
        chosen = [tool for tool in loaded if not only or tool.name in only]
        if not only:
            check_channel_tools(read_channels(settings), loaded, registry, settings)
        return await check_tools(chosen, Context(settings, http, Cache()))


async def model(settings: Settings) -> list[Check]:
    from agent_core.models import uses_builtin
    from agent_core.models.builtin.checkpoints import SMOLLM3

    if uses_builtin(settings) and not find_spec("xllamacpp"):
        raise SetupError('The built-in model needs `pip install ".[local]"`. Or set OPENAI_API_KEY for another.')
    if uses_builtin(settings) and not (settings.model_dir / SMOLLM3.file).exists():
        return [Check("Model", True, "Not tried: the built-in model is downloaded by the first `footnote run`.")]
    return [await _calls_a_tool(settings.without_fallback())]  # a fallback would hide this model's failure


async def fallback(settings: Settings) -> list[Check]:
    from agent_core.models import uses_builtin
    from agent_core.models.providers import providers

    if uses_builtin(settings):
        raise SetupError("The built-in model takes no fallback. Set OPENAI_API_KEY or OPENAI_BASE_URL first.")
    _, other = providers(settings)
    first = {"openai_model": other.model, "openai_base_url": other.url, "openai_api_key": SecretStr(other.key) or None}
    (check,) = await model(settings.model_copy(update=first | {"model_api": other.api, "reasoning_effort": None}))
    return [Check("Fallback model", check.ok, check.detail.replace("OPENAI_", f"{other.prefix}_"))]


async def verifier(settings: Settings) -> list[Check]:
    """Try FOOTNOTE_VERIFY_MODEL. If it did not work, every answer would be left unchecked."""
    (check,) = await model(
        settings.model_copy(update={"openai_model": settings.verify_model, "reasoning_effort": None})
    )
    return [Check("Verifier", check.ok, check.detail.replace("OPENAI_MODEL", "FOOTNOTE_VERIFY_MODEL"))]


async def prices(settings: Settings) -> list[Check]:
    """Check that each model's price is known. An unknown price fails only if FOOTNOTE_DAILY_SPEND is set."""
    from agent_core.models.prices import Prices

    return [
        Check("Price", True, f"{price.model} costs {price.origin}")
        if price.rate
        else Check("Price", not settings.daily_spend, price.warning)
        for price in Prices(settings).all
    ]


async def traces(settings: Settings) -> list[Check]:
    from agent_core.telemetry import check_telemetry

    return await check_telemetry(settings)


async def _calls_a_tool(settings: Settings) -> Check:
    from agent_core import Agent
    from agent_core.models import ModelError
    from agent_core.tools.builtin.calculator import calculate

    # Nobody's text is sent, so the provider's own words may be shown.
    async with Agent.open(settings.model_copy(update={"max_steps": 1, "log_text": True})) as opened:
        # The provider must accept every tool's schema, and take a result back.
        agent = replace(opened, tools=list({tool.name: tool for tool in (*opened.tools, calculate)}.values()))
        try:
            steps = [step async for step in agent.run(_SUM, verify=False)]
        except ModelError as error:
            return Check("Model", False, error.fix or str(error))
    if called := [step.tool for step in steps if isinstance(step, ToolCall)]:
        return Check("Model", True, f"{agent.model.name} called {called[0]}, and answered from its result")
    fix = "Set OPENAI_MODEL to one that supports tool calls; vLLM needs --enable-auto-tool-choice too."
    return Check("Model", False, f"{agent.model.name} answered a sum without calling a tool. {fix}")
