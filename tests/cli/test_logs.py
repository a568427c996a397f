import json
import logging
import sys

import pytest

from agent_core.assistant.monitoring import turn_id
from agent_core.settings import Settings
from bots.cli.logs import configure_logging

pytestmark = pytest.mark.usefixtures("restored_logging")
log = logging.getLogger("agent_core.anything")


def test_a_json_record_is_one_line_with_its_turn(capsys):
    configure_logging(Settings(log_format="json"))
    token = turn_id.set("t1")
    log.info("two\nlines")
    turn_id.reset(token)
    log.info("after")
    records = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    assert [(record["turn"], record["message"]) for record in records] == [("t1", "two\nlines"), ("", "after")]


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_secret_reaches_a_message_a_traceback_or_a_crash(capsys, log_format):
    configure_logging(Settings(log_format=log_format, openai_api_key='sk-"hunter2'))
    try:
        raise ValueError('sk-"hunter2 at https://discord.com/api/v10/webhooks/12/hunter2/messages/@original')
    except ValueError:
        log.exception("%s %s", "https://hooks.slack.com/commands/T1/2/hunter2", "/interactions/3/hunter2/callback")
        sys.excepthook(*sys.exc_info())
    logged = capsys.readouterr().err
    assert "hunter2" not in logged
    assert logged.count("ValueError: [secret] at") == 2


def test_text_cannot_drive_the_terminal_or_pass_for_a_record(capsys):
    configure_logging(Settings())
    log.warning("\x1b[2J\rone\n2026 error forged")
    assert capsys.readouterr().err.endswith(": \\x1b[2J\\rone\n    2026 error forged\n")


@pytest.mark.parametrize("library", ["httpx", "urllib3.connectionpool", "discord.http", "slack_sdk.web", "openai"])
def test_libraries_stay_quiet_at_debug_even_if_they_turn_themselves_up(capsys, library):
    configure_logging(Settings(log_level="debug"))
    logging.getLogger(library).setLevel(logging.DEBUG)
    logging.getLogger(library).info("GET https://example.com/?q=private")
    log.debug("ours")
    assert [line.split(": ")[-1] for line in capsys.readouterr().err.splitlines()] == ["ours"]


@pytest.mark.parametrize(("level", "lines"), [("info", 1), ("debug", 2), ("error", 0)])
def test_quiet_keeps_warnings_and_yields_to_a_chosen_level(capsys, level, lines):
    configure_logging(Settings(log_level=level), quiet=True)
    log.info("news")
    log.warning("trouble")
    assert len(capsys.readouterr().err.splitlines()) == lines
