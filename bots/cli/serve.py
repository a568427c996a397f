"""Runs the process: opens the store, the platforms and the agent, then listens and works until it is stopped."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable, Collection, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial

from agent_core.agent import Agent
from agent_core.conversation import Platform
from agent_core.models import NOTICE, uses_builtin
from agent_core.runtime.dispatcher import Dispatcher
from agent_core.runtime.events import Started
from agent_core.runtime.services import Services
from agent_core.runtime.worker import Worker
from agent_core.settings import Settings, SetupError
from agent_core.store import StoreError, open_storage
from agent_core.telemetry import open_telemetry
from agent_core.wiring import load_features

log = logging.getLogger(__name__)

_TOKENS = {"slack": "SLACK_BOT_TOKEN", "discord": "DISCORD_TOKEN"}
RESTART_SECONDS = 30


async def run_roles(settings: Settings, roles: Sequence[str]) -> None:
    """`footnote run`. With no roles: every platform that has a token, and a worker."""
    configured = settings.platforms
    listen = [role for role in roles if role != "worker"] if roles else configured
    work = not roles or "worker" in roles
    for name in listen:
        if name not in configured:
            raise SetupError(f"{_TOKENS[name]} is not set. Run `footnote init`, or add it to .env.")
    if not configured:
        raise SetupError("A worker posts its answers itself, so give it SLACK_BOT_TOKEN or DISCORD_TOKEN too.")
    if not work:
        log.info("This process only listens. `footnote run worker` answers, on the same store.")
    elif uses_builtin(settings):
        log.warning(NOTICE)
    _allow_connections(settings.concurrency)
    platforms = [platform_named(name, settings) for name in (configured if work else listen)]
    # What has been loaded by the end of the start lives for ever, so the garbage collector need never look at it again.
    await serve(
        settings, platforms, listen=listen, work=work, signals=(signal.SIGTERM, signal.SIGINT), on_ready=gc.freeze
    )


async def serve(
    settings: Settings,
    platforms: Sequence[Platform],
    *,
    listen: Collection[str] | None = None,
    work: bool = True,
    one_shot: bool = False,
    signals: Collection[signal.Signals] = (signal.SIGTERM,),
    on_ready: Callable[[], None] = lambda: None,
) -> None:
    """Run until a signal comes or no platform is left listening, then drain. By default, listen on all."""
    stopping, registry = asyncio.Event(), load_features()
    async with AsyncExitStack() as stack:
        store, inbox = await stack.enter_async_context(open_storage(settings))
        agent = None
        if work:
            tools = await stack.enter_async_context(registry.open_tools(settings))
            agent = await stack.enter_async_context(Agent.open(settings, tools))
        names = [platform.name for platform in platforms] if listen is None else listen
        telemetry = await stack.enter_async_context(open_telemetry(settings))
        services = Services(
            settings, store, inbox, await _enter(stack, platforms, names), registry, telemetry=telemetry
        )
        stack.push_async_callback(services.background.close, 2)
        stack.callback(services.library.close)
        await services.emit(Started())
        dispatcher = Dispatcher(services)
        stack.callback(dispatcher.close)
        worker = Worker(services, agent) if agent else None
        listening = dict.fromkeys(names, False)
        if settings.health_port is not None:
            from bots.cli.health import serve_health

            health = serve_health(settings, partial(_health, services, listening), services.metrics.registry)
            await stack.enter_async_context(health)
        for number in signals:
            with suppress(NotImplementedError):  # Windows has no such handlers
                asyncio.get_running_loop().add_signal_handler(number, stopping.set)
                stack.callback(asyncio.get_running_loop().remove_signal_handler, number)
        if agent:
            agent.warm_up()
            log.info("Answering with %s and %d tools.", agent.model.name, len(agent.tools))
        on_ready()

        listeners = asyncio.create_task(_listen_to_all(services, dispatcher, listening))
        working = asyncio.create_task(worker.run(stopping, one_shot=one_shot) if worker else stopping.wait())
        signalled = asyncio.create_task(stopping.wait())
        try:
            await asyncio.wait([listeners, working, signalled], return_when=asyncio.FIRST_COMPLETED)
            stopping.set()
            log.info("Stopping: running turns get %g s to finish.", settings.drain_seconds)
            listeners.cancel()
            await working
            with suppress(asyncio.CancelledError):
                await listeners
        finally:
            for task in (listeners, working, signalled):
                task.cancel()
            await asyncio.wait([listeners, working, signalled])


def _allow_connections(turns: int) -> None:
    """Raise the limit on open files. Each running turn needs a few, and many systems allow only 1,024 by default."""
    with suppress(ImportError, ValueError):  # Windows has no such limit, and macOS may refuse
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(8 * turns + 1024, hard)), hard))


def platform_named(name: str, settings: Settings) -> Platform:
    """Create an adapter. It is imported here, so that a bot on one platform never loads the other's library."""
    if name == "slack":
        from bots.slack import Slack

        return Slack(settings)
    from bots.discord import Discord

    return Discord(settings, load_features().slash_commands)


async def _enter(stack: AsyncExitStack, platforms: Sequence[Platform], heard: Collection[str]) -> dict[str, Platform]:
    """Open the platforms, and return those that work.

    A failure is only logged, unless it leaves no platform to listen to or, for a worker, to answer on.
    """
    entered, hoped_for = {}, set(heard or (platform.name for platform in platforms))
    for platform in platforms:
        try:
            entered[platform.name] = await stack.enter_async_context(platform)
        except SetupError as error:
            hoped_for.discard(platform.name)
            if not hoped_for:
                raise
            log.error("Going on without %s. %s", platform.name.title(), error)
    return entered


async def _listen_to_all(services: Services, dispatcher: Dispatcher, listening: dict[str, bool]) -> None:
    """Returns when the last listener does, with its `SetupError` if it had one. With none to run, it never returns."""

    async def listen(platform: Platform) -> None:
        listening[platform.name] = True
        try:
            await _keep_listening(platform, dispatcher)
        except SetupError as error:
            if sum(listening.values()) == 1:
                raise
            log.error("Going on without %s. %s", platform.name.title(), error)
        finally:
            listening[platform.name] = False

    if not listening:
        await asyncio.Future()
    tasks = [asyncio.create_task(listen(each)) for name, each in services.platforms.items() if name in listening]
    try:
        await asyncio.gather(*tasks)
    finally:
        await asyncio.wait(tasks)


async def _keep_listening(platform: Platform, dispatcher: Dispatcher) -> None:
    while True:
        try:
            return await platform.listen(dispatcher)
        except SetupError:
            raise
        except Exception:
            log.exception("Listening to %s failed. Trying again in %d s.", platform.name.title(), RESTART_SECONDS)
            await asyncio.sleep(RESTART_SECONDS)


async def _health(services: Services, listening: dict[str, bool]) -> dict[str, bool]:
    try:
        await services.inbox.waiting()
    except StoreError:
        return {"store": False, **listening}
    return {"store": True, **listening}
