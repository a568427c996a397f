import json
import logging
import sys

import pytest

from agent_core.runtime.metrics import turn_id
from agent_core.settings import Settings
from agent_core.store import StoreError
from bots.cli.logs import configure_logging

pytestmark = pytest.mark.usefixtures("restored_logging")
log = logging.getLogger("agent_core.anything")
PRIVATE = "".join(["zebra", "fish"])  # not a constant of this file, whose lines tracebacks show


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
    configure_logging(Settings(log_format=log_format, log_text=True, openai_api_key='sk-"hunter2'))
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


def fail_in_every_way():
    try:
        try:
            compile(f"{PRIVATE} {PRIVATE}", PRIVATE, "eval")
        except SyntaxError as error:
            error.add_note(PRIVATE)
            raise FileNotFoundError(2, PRIVATE, PRIVATE) from error
    except OSError:
        raise ExceptionGroup(PRIVATE, [KeyError(PRIVATE), StoreError("The disk is full.")])  # noqa: B904


@pytest.mark.parametrize("log_text", [False, True])
def test_a_traceback_shows_its_places_and_types_and_its_messages_only_on_request(capsys, log_text):
    configure_logging(Settings(log_text=log_text))
    try:
        fail_in_every_way()
    except ExceptionGroup:
        log.exception("It failed.")
    logged = capsys.readouterr().err
    assert (PRIVATE in logged) is log_text
    for part in ("in fail_in_every_way", "SyntaxError", "FileNotFoundError", "KeyError", "StoreError: The disk is"):
        assert part in logged


def test_an_exception_in_a_message_is_told_by_its_type_unless_it_is_written_for_the_operator(capsys):
    configure_logging(Settings())
    log.warning("%s; %r; %s", OSError(28, PRIVATE, PRIVATE), ValueError(PRIVATE), StoreError("Start Redis."))
    log.warning(KeyError(PRIVATE))
    logged = capsys.readouterr().err
    assert PRIVATE not in logged
    assert all(part in logged for part in ("No space left on device", "ValueError", "Start Redis.", "KeyError"))


def test_an_address_is_logged_without_its_query(capsys):
    configure_logging(Settings())
    log.warning("The last was %s. Try again.", f"https://wiki.example.com/find?q={PRIVATE}&page=2")
    assert capsys.readouterr().err.endswith("The last was https://wiki.example.com/find?[query]. Try again.\n")


@pytest.mark.parametrize("library", ["asyncio", "aiohttp.server", "discord.gateway", "bots.slack.sdk", "root"])
def test_of_a_librarys_record_only_its_place_and_fixed_words_are_logged(capsys, library):
    configure_logging(Settings())
    logging.getLogger(library).error("Could not send %s", PRIVATE)
    logging.getLogger(library).error(f"Unhandled request {PRIVATE} (%s)", 404)
    logging.getLogger(library).error({"payload": PRIVATE})
    logged = capsys.readouterr().err
    assert PRIVATE not in logged
    assert logged.count("test_logs.py:") == 3 and "Could not send %s" in logged and "FOOTNOTE_LOG_TEXT" in logged


def test_a_faulty_log_call_does_not_print_its_arguments(capsys):
    configure_logging(Settings())
    log.warning("%d results", PRIVATE)
    logged = capsys.readouterr().err
    assert PRIVATE not in logged and "test_logs.py:" in logged
