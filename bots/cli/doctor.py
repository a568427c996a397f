"""`footnote doctor`: try everything that the settings name."""

import asyncio
from collections.abc import Callable, Collection, Coroutine

import typer

from agent_core.conversation import Check
from agent_core.settings import Settings, SetupError, load_settings
from agent_core.settings.disk_check import require_lasting_store
from bots.cli.logs import configure_logging
from bots.cli.wrong_folder import warn_if_unconfigured
from bots.printable import printable

Checker = Callable[[Settings], Coroutine[None, None, list[Check]]]


def doctor() -> None:
    """Try your settings, and say what to fix.

    It checks the tokens, the store, the library, the tools and the model.
    """
    settings = load_settings()
    warn_if_unconfigured(settings)
    # Hide warnings, since the checks report the same things.
    configure_logging(settings.model_copy(update={"log_level": "error"}) if settings.log_level == "info" else settings)
    parts = {"Slack": slack, "Discord": discord, "Store": storage, "Library": library, "Ids": audiences}
    parts |= {"People": people, "Tools": tools, "Model": model}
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
    from bots.cli.serve import platform_named

    return await platform_named("discord", settings).check()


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


async def people(settings: Settings) -> list[Check]:
    from bots.cli.people_checks import check_people

    return await check_people(settings)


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
    from bots.cli.model_checks import check_model

    return await check_model(settings)


async def fallback(settings: Settings) -> list[Check]:
    from bots.cli.model_checks import check_fallback

    return await check_fallback(settings)


async def verifier(settings: Settings) -> list[Check]:
    from bots.cli.model_checks import check_verifier

    return await check_verifier(settings)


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
