"""The `footnote` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import asyncio
import atexit
import gc
import sys
from enum import StrEnum
from importlib.metadata import version
from io import TextIOWrapper
from typing import Annotated

import typer

from agent_core.settings import SetupError, load_settings
from agent_core.settings.disk_check import require_lasting_store
from bots.cli import backup, chat, check, doctor, evaluate, init, library, reports, servers, tools
from bots.cli.logs import configure_logging
from bots.cli.wrong_folder import warn_if_unconfigured
from bots.printable import printable

app = typer.Typer(
    help="A research assistant for Slack and Discord that answers with sources you can check.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Role(StrEnum):
    SLACK = "slack"
    DISCORD = "discord"
    WORKER = "worker"


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"footnote {version('footnote-bot')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    pass


@app.command()
def run(
    roles: Annotated[
        list[Role] | None,
        typer.Argument(case_sensitive=False, help="The parts that this process runs.", show_default=False),
    ] = None,
) -> None:
    """Run the bot.

    Without a role, it connects to every platform that has a token, and runs a worker that answers. If no token is set
    either, it starts the terminal chat.
    """
    settings = load_settings()
    if not (roles or settings.platforms):
        chat.chat()
        return
    warn_if_unconfigured(settings)
    require_lasting_store(settings)
    from bots.cli.serve import run_roles

    configure_logging(settings)
    asyncio.run(run_roles(settings, [role.value for role in dict.fromkeys(roles or ())]))


app.command()(chat.chat)
app.command()(chat.ask)
app.command()(init.init)
app.command()(doctor.doctor)
app.add_typer(library.app, name="library")
app.add_typer(servers.app, name="servers")
app.command()(tools.tool)
app.command()(tools.tools)
app.command()(tools.graph)
app.command()(reports.stats)
app.command()(reports.feedback)
app.command()(reports.gaps)
app.command("eval")(evaluate.evaluate)
app.command()(check.check)
app.command()(backup.export)
app.command("import")(backup.restore)


def main() -> None:
    """Run a command. A failure that has a known fix is told in plain words, without a traceback."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an answer may hold what the locale cannot encode
    # Imports and turns make many objects that last, so frequent collections only walk the same ones again.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # nor need they be walked as the process ends
    try:
        app(prog_name="footnote")
    except Exception as error:
        explanation = _explain(error)
        if explanation is None:
            raise
        sys.exit(printable(explanation))


def _explain(error: BaseException) -> str | None:
    from agent_core.conversation import PlatformError
    from agent_core.models.protocol import ModelError
    from agent_core.store.protocols import StoreError

    match error:
        case ModelError():
            return f"{error} {error.fix}".strip()
        case SetupError() | StoreError() | PlatformError():
            return str(error)
        case BaseExceptionGroup():
            parts = dict.fromkeys(map(_explain, error.exceptions))
            return None if None in parts else "\n".join(map(str, parts))
    return None
