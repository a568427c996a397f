"""`footnote servers`: the Discord servers in which Footnote answers."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from agent_core.settings import SetupError, load_settings
from bots.printable import printable

if TYPE_CHECKING:
    from agent_core.runtime.records.home_servers import HomeServers

ServerId = Annotated[str, typer.Argument(metavar="ID", help="An id that `footnote servers list` shows.")]

app = typer.Typer(help="See and choose the Discord servers in which Footnote answers.", rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def _by_default(context: typer.Context) -> None:
    if not context.invoked_subcommand:
        list_servers()


@app.command("list")
def list_servers() -> None:
    """List the approved Discord servers, and those that are waiting."""

    async def run() -> None:
        async with _home_servers() as servers:
            homes, names = await servers.ids(wait=False), await servers.names()
        for id in sorted({*homes, *names}, key=lambda id: (id not in homes, id)):
            state = "home" if id in homes else "not approved"
            print(printable(f"{id}  {state:12}  {' '.join(names.get(id, '').split())}".rstrip()))
        if not (homes or names):
            print("No server is known yet. Those that Footnote is in at its first start become its home servers.")

    asyncio.run(run())


@app.command()
def approve(server: ServerId) -> None:
    """Let Footnote answer in a Discord server.

    The server's members then count as the team.
    """
    asyncio.run(_set_home(server.strip(), is_home=True))
    print(f"Footnote answers in {server.strip()}.")


@app.command()
def remove(server: ServerId) -> None:
    """Stop Footnote from answering in a Discord server."""
    asyncio.run(_set_home(server.strip(), is_home=False))
    print(f"Footnote no longer answers in {server.strip()}.")


async def _set_home(server: str, *, is_home: bool) -> None:
    if load_settings().allowed_servers:
        raise SetupError("FOOTNOTE_ALLOWED_SERVERS says where Footnote answers, so change that list instead.")
    async with _home_servers() as servers:
        if server not in {*await servers.names(), *await servers.ids(wait=False)}:
            raise SetupError(f"Footnote has not been in a server with the id {server}. See `footnote servers list`.")
        await servers.set_home(server, is_home=is_home)


@asynccontextmanager
async def _home_servers() -> AsyncIterator["HomeServers"]:
    from agent_core.runtime.records import Records
    from agent_core.runtime.records.home_servers import HomeServers
    from agent_core.store import open_storage

    settings = load_settings()
    async with open_storage(settings) as (store, _):
        yield HomeServers(Records(store, settings.retention), settings)
