import asyncio
import io
import logging
import sys
import threading
from types import SimpleNamespace

import pytest

from bots.cli.main import main
from tests.bots.cli.command import Ran
from tests.standins.model import Use, model_standin
from tests.standins.services import services
from tests.standins.slack import SlackStandIn


@pytest.fixture
def restored_logging(monkeypatch):
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    root = logging.getLogger()
    handlers, hook = root.handlers[:], sys.excepthook
    levels = {name: logging.getLogger(name).level for name in ["root", *root.manager.loggerDict]}
    yield
    root.handlers[:], sys.excepthook = handlers, hook
    for name in ["root", *root.manager.loggerDict]:
        logging.getLogger(name).setLevel(levels.get(name, logging.NOTSET))
    logging.captureWarnings(False)


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path, restored_logging):
    """Run a command on a thread of this process, which saves a second of imports."""
    monkeypatch.chdir(tmp_path)

    def call():
        with pytest.raises(SystemExit) as left:
            main()
        return left.value.code

    async def cli(*arguments, env=None, stdin=""):
        with monkeypatch.context() as patch:
            for name, value in (env or {}).items():
                patch.setenv(name, str(value))
            patch.setattr(sys, "argv", ["footnote", *arguments])
            patch.setattr(sys, "stdin", io.StringIO(stdin))
            code = await asyncio.to_thread(call)
        out, err = capsys.readouterr()
        return Ran(1, out, err + code) if isinstance(code, str) else Ran(code, out, err)

    return cli


@pytest.fixture
async def world():
    """A stand-in for everything that a bot reaches, and the variables that point at them."""

    def sums(asked):
        return f"It is {asked.results[-1]}" if asked.results else Use("calculate", expression="8317*296")

    async with SlackStandIn() as slack, services() as tools, model_standin(sums) as provider:
        yield SimpleNamespace(slack=slack, tools=tools, provider=provider, env=slack.env | tools.env | provider.env)
