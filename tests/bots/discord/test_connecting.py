"""Logging in to Discord, connecting to its gateway, and checking the set-up."""

import json
from pathlib import Path

import pytest

from agent_core.settings import Settings, SetupError
from agent_core.wiring import load_features
from bots.cli.serve import platform_named
from bots.discord import invite_link, manifest
from tests.standins.core import Core
from tests.standins.discord import world
from tests.standins.loopback import running, until


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    async def at_once(*_, **__):
        pass

    monkeypatch.setattr("discord.backoff.ExponentialBackoff.delay", lambda _: 0.01)
    monkeypatch.setattr("discord.Client.before_identify_hook", at_once)
    monkeypatch.setattr("bots.discord.platform._LOG_IN_PAUSE", 0.01)


async def heard(chat, say=None):
    """Start a bot, and return the first message that it hears."""
    async with (
        platform_named("discord", Settings(**chat.settings)) as platform,
        running(platform.listen(inbox := Core())),
    ):
        await chat.ready()
        await (say() if say else chat.mention("Owls?"))
        message = await inbox.next()
        await until(lambda: inbox.connections)
        return message.text


async def test_commands_are_registered_only_when_they_differ(chat):
    await heard(chat, lambda: chat.slash("help"))
    assert not manifest.differs(chat.world.commands, load_features().slash_commands)
    await heard(chat)
    assert sum(call.method == "PUT" for call in chat.calls) == 1
    chat.world.commands[0]["options"].pop()
    assert manifest.differs(chat.world.commands, load_features().slash_commands)


async def test_a_refused_registration_is_logged_and_survived(chat, caplog):
    async def ask():
        await until(lambda: "30034" in caplog.text)
        await chat.mention("Owls?")

    chat.fail(400, code=30034, on="PUT")
    assert await heard(chat, ask) == "Owls?"


async def test_an_outage_at_the_start_is_outlasted(chat):
    chat.fail(503, times=2, on="GET /users")
    chat.gateway.refusals = 2
    assert await heard(chat) == "Owls?"


@pytest.mark.parametrize("known", [True, False])
async def test_it_runs_without_message_content_and_says_what_that_costs(chat, caplog, known):
    async def talk():
        await chat.say("Unreadable")
        await chat.mention("Owls?")

    chat.world.message_content = not known
    chat.gateway.close_code = None if known else 4014
    assert await heard(chat, talk) == "Owls?"
    assert "cannot see plain follow-ups" in caplog.text
    assert chat.gateway.identifies[-1]["intents"] == 13825


async def test_it_shards_when_discord_says_so(chat):
    chat.gateway.shards = 2
    assert await heard(chat) == "Owls?"
    assert [identity["shard"] for identity in chat.gateway.identifies] == [[0, 2], [1, 2]]


async def test_a_dropped_connection_is_resumed_with_what_it_missed(chat):
    async def drop():
        (session,) = chat.gateway.sessions.values()
        await session.socket.close(code=4000)
        await chat.mention("Owls?")

    assert await heard(chat, drop) == "Owls?"
    assert len(chat.gateway.identifies) == 1


async def test_it_stops_identifying_before_the_token_would_be_reset(chat, platform, caplog, monkeypatch):
    monkeypatch.undo()
    chat.gateway.identifies_left = 21
    async with running(platform.listen(Core())):
        await chat.ready()
        (session,) = chat.gateway.sessions.values()
        await session.socket.send_json({"op": 9, "d": False})
        await until(lambda: "nearly spent" in caplog.text)
    assert len(chat.gateway.identifies) == 1


async def test_a_token_that_the_gateway_refuses_ends_the_listening(chat, platform):
    chat.gateway.close_code = 4004
    with pytest.raises(SetupError, match="Reset Token"):
        await platform.listen(Core())


async def test_a_wrong_token_is_named_with_its_fix(chat):
    settings = Settings(**chat.settings | {"discord_token": "wrong"})
    with pytest.raises(SetupError, match="Reset Token"):
        await platform_named("discord", settings).__aenter__()
    (check,) = await platform_named("discord", settings).check()
    assert not check.ok


async def test_doctor_passes_a_sound_application_and_gives_the_fix_for_each_fault(chat):
    settings = Settings(**chat.settings)
    assert [check.ok for check in await platform_named("discord", settings).check()] == [True] * 4
    chat.world.message_content, chat.world.endpoint = False, "https://example.com"
    chat.world.permissions &= ~world.ATTACH
    intents, commands, servers = (
        check.detail for check in await platform_named("discord", settings).check() if not check.ok
    )
    assert f"{world.APPLICATION}/bot" in intents
    assert "Endpoint URL" in commands
    assert servers == f"In Test server it lacks Attach Files. Invite it again: {await invite_link(settings)}"
    assert servers.endswith(f"client_id={world.APPLICATION}&scope=bot+applications.commands&permissions=309237746688")


def test_the_manifest_is_what_the_code_asks_for():
    assert json.loads((Path(__file__).parents[3] / "manifests/discord.json").read_text()) == {
        "scopes": list(manifest.SCOPES),
        "permissions": {"names": list(manifest.PERMISSIONS), "value": str(sum(manifest.PERMISSIONS.values()))},
        "intents": {"names": list(manifest.INTENTS), "value": sum(manifest.INTENTS.values())},
        "commands": manifest.commands(load_features().slash_commands),
    }
