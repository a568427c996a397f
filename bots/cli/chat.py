"""`footnote chat` and `footnote ask`: the terminal, served like any other platform."""

import asyncio
import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_core.settings import Settings, load_settings
from bots.cli.logs import configure_logging
from bots.cli.wrong_folder import warn_if_unconfigured

if TYPE_CHECKING:
    from bots.terminal import Terminal

_Thread = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="Continue the thread of this name. The default is a new thread.", show_default=False
    ),
]


def chat(
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show the steps behind each answer.")] = False,
    thread: _Thread = "",
) -> None:
    """Chat with Footnote in the terminal, or pipe questions to it."""
    settings = load_settings()
    from bots.terminal import Screen, Terminal, talk

    person = talk.typed if sys.stdin.isatty() and sys.stdout.isatty() else talk.piped
    _serve(settings, Terminal(Screen(), person, thread=thread, trace=verbose or None))


def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="The question.", show_default=False)],
    thread: _Thread = "",
    trace: Annotated[bool, typer.Option("--trace", help="Show the steps behind the answer, on stderr.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the answer, sources, steps and usage as JSON.")
    ] = False,
    files: Annotated[
        list[Path] | None,
        typer.Option("--file", metavar="PATH", help="Attach a file. Repeat it for more.", exists=True, dir_okay=False),
    ] = None,
    deep: Annotated[bool, typer.Option("--deep", help="Research the question in depth, and save a report.")] = False,
) -> None:
    """Answer one question."""
    if not (text := " ".join(question).strip()):
        raise typer.BadParameter("the question is empty.")
    text = f"research: {text}" if deep else text
    settings = load_settings()
    from agent_core.conversation import Reply
    from bots.terminal import Screen, Terminal, render, talk

    aside = Screen(stderr=True, traces=trace or not as_json)
    terminal = Terminal(
        aside, partial(talk.once, text), thread=thread, trace=trace or as_json or None, withhold=True, files=files or ()
    )
    _serve(settings, terminal, one_shot=True)
    reply = terminal.replies.answer or Reply("No answer came.", failed=True)
    if as_json:
        made = [*aside.pictures(reply.pictures), *aside.files(reply.files)]
        print(json.dumps(render.as_json(reply, made), indent=2))
    else:
        (aside if reply.failed else Screen()).reply(reply)
    raise typer.Exit(1 if reply.failed else 0)


def _serve(settings: Settings, terminal: "Terminal", one_shot: bool = False) -> None:
    from agent_core.models import NOTICE, uses_builtin
    from bots.cli.serve import serve
    from bots.terminal import Screen

    configure_logging(settings, quiet=True)
    warn_if_unconfigured(settings)
    if uses_builtin(settings):
        Screen(stderr=True).say(NOTICE, "dim")
    # A bot that shares this `.env` may hold the health port.
    settings = settings.model_copy(update={"health_port": None})
    asyncio.run(serve(settings, [terminal], listen=[terminal.name], work=True, one_shot=one_shot))
    if terminal.interrupted:
        raise KeyboardInterrupt
