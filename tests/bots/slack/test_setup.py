"""The Slack app's manifest, and the checks of its tokens and scopes."""

import json
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import jsonschema
import pytest

from agent_core.settings import Settings
from bots.slack import Slack, create_app_link
from bots.slack.manifest import manifest
from tests.standins.slack.server import APP_TOKEN, BOT_TOKEN, SCOPES

FILES = {"slack.json": False, "slack-http.json": True}


@pytest.mark.parametrize(("name", "http"), FILES.items())
def test_the_manifest_files_and_the_link_equal_the_code(name, http):
    linked = parse_qs(urlsplit(create_app_link(http)).query)["manifest_json"][0]
    assert json.loads((Path(__file__).parents[3] / "manifests" / name).read_text()) == manifest(http)
    assert json.loads(linked) == manifest(http)
    assert manifest(http)["settings"]["socket_mode_enabled"] is not http


@pytest.mark.parametrize("http", FILES.values())
def test_the_manifest_is_valid(shared_data, http):
    jsonschema.validate(manifest(http), json.loads((shared_data / "specs/slack-manifest.schema.json").read_text()))


def test_the_manifest_asks_for_the_scopes_that_the_tests_run_with():
    assert set(manifest()["oauth_config"]["scopes"]["bot"]) == SCOPES.keys()


async def test_the_stand_in_takes_only_documented_arguments(chat, shared_data):
    newer_than_the_copy = {"chat.stopStream": {"session_status"}}
    for path in (shared_data / "specs/slack-methods").glob("*.json"):
        if method := getattr(chat.workspace, path.stem.replace(".", "_"), None):
            taken = set(method.__code__.co_varnames[1 : method.__code__.co_argcount])
            assert taken - json.loads(path.read_text())["args"].keys() == newer_than_the_copy.get(path.stem, set())


async def failures(**settings):
    checks = await Slack(Settings(**settings)).check()
    return {check.name: check.detail for check in checks if not check.ok}


async def test_a_sound_setup_passes(chat):
    checks = await Slack(Settings()).check()
    assert [(check.name, check.ok) for check in checks] == [
        ("Slack bot token", True),
        ("Slack scopes", True),
        ("Slack app token", True),
    ]


async def test_swapped_tokens_are_each_named_with_their_fix(chat, monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", APP_TOKEN)
    monkeypatch.setenv("SLACK_APP_TOKEN", BOT_TOKEN)
    found = await failures()
    assert "Bot User OAuth Token" in found["Slack bot token"]
    assert "connections:write" in found["Slack app token"]


async def test_a_missing_scope_is_named(chat):
    chat.server.scopes.remove("reactions:read")
    assert (await failures())["Slack scopes"].startswith("Missing: reactions:read (")


async def test_http_needs_no_app_token(chat, monkeypatch):
    monkeypatch.delenv("SLACK_APP_TOKEN")
    assert "SLACK_SIGNING_SECRET" in (await failures())["Slack app token"]
    assert await failures(slack_signing_secret="a-signing-secret") == {}


async def test_an_outage_is_reported_instead_of_raised(chat):
    chat.fail(0, method="auth.test")
    assert "Check the network" in (await failures())["Slack bot token"]
