import subprocess
import sys

import pytest

from agent_core.models import ModelError
from agent_core.settings import SetupError
from agent_core.store import StoreError
from bots.cli import reports
from tests.standins.process import ROOT


def test_help_loads_no_platform_model_or_tool_library():
    command = [sys.executable, "-X", "importtime", "-m", "bots.cli", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in ran.stderr.splitlines()}
    heavy = "aiohttp ddgs discord httpx lxml matplotlib mcp numpy openai pint prompt_toolkit pypdf redis serpapi "
    heavy += "slack_bolt slack_sdk trafilatura xllamacpp"
    assert "typer" in loaded
    assert loaded.isdisjoint(heavy.split()), loaded.intersection(heavy.split())
    assert "doctor" in ran.stdout


async def test_version(cli):
    assert (await cli("--version")).out.startswith("footnote 0.")


async def test_an_unknown_role_is_refused_with_the_known_ones(cli):
    ran = await cli("run", "slak")
    assert ran.code == 2
    assert "'slack', 'discord', 'worker'" in ran.err


async def test_a_wrong_setting_is_named(cli):
    ran = await cli("run", env={"FOOTNOTE_MAX_STEPS": "many"})
    assert (ran.code, ran.out) == (1, "")
    assert ran.err.startswith("FOOTNOTE_MAX_STEPS is not valid")


async def test_a_data_folder_that_cannot_be_made_is_named(cli, tmp_path):
    (tmp_path / "file").touch()
    ran = await cli("stats", env={"FOOTNOTE_DATA_DIR": tmp_path / "file" / "data"})
    assert ran.code == 1
    assert "FOOTNOTE_DATA_DIR" in ran.err


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (StoreError("Full.\x1b"), "Full.\\x1b"),
        (ModelError("It is down.", "Start it."), "It is down. Start it."),
        (ExceptionGroup("", [SetupError("One."), ExceptionGroup("", [SetupError("Two.")])]), "One.\nTwo."),
    ],
)
async def test_a_known_failure_is_told_in_plain_words(cli, monkeypatch, error, told):
    def fail():
        raise error

    monkeypatch.setattr(reports, "load_settings", fail)
    ran = await cli("stats")
    assert (ran.code, ran.err) == (1, told)


async def test_a_bug_is_not_hidden_behind_a_known_failure(cli, monkeypatch):
    def fail():
        raise ExceptionGroup("", [SetupError("One."), KeyError("bug")])

    monkeypatch.setattr(reports, "load_settings", fail)
    with pytest.raises(ExceptionGroup):
        await cli("stats")
