"""What `footnote doctor` says of support channels and admins, before Footnote's first start on Discord."""

import pytest

from agent_core.settings import Settings, SetupError
from bots.cli.audiences import check_audiences
from tests.standins.discord import DiscordStandIn, world

UNKNOWN = "333333333333333333"


@pytest.fixture
async def discord(monkeypatch):
    async with DiscordStandIn(specs=False) as standin:
        for name, value in standin.env.items():
            monkeypatch.setenv(name, value)
        yield standin


@pytest.fixture
def lines(discord, tmp_path):
    async def lines(channel="", handover="", **settings):
        if channel:
            settings["channels_file"] = tmp_path / "channels.toml"
            settings["channels_file"].write_text(f"[{channel}]\nsupport = true\nhandover = '{handover}'")
        checks = await check_audiences(Settings(data_dir=tmp_path, **settings))
        return "\n".join(f"{'ok' if check.ok else 'FAIL'} {check.detail}" for check in checks)

    return lines


async def test_each_support_channel_is_named_with_whom_it_calls(discord, lines):
    channel, role, ann = await discord.channel("support"), discord.role("ann"), discord.user_id("ann")
    said = await lines(channel, role, admins=ann)
    assert f"ok #support ({channel}) is a support channel, and calls the role " in said and "Each one exists" in said
    assert f"and calls Ann ({ann})." in await lines(channel, ann)
    assert "calls nobody" in await lines(channel)
    assert "There is no support channel" in await lines()


async def test_a_handover_that_can_call_nobody_fails(discord, lines):
    channel = await discord.channel("support")
    assert "is the server's own id" in await lines(channel, world.SERVER)
    for id in (UNKNOWN, channel):
        said = await lines(channel, id)
        assert said.startswith(f"FAIL {id}, the handover") and "invite" not in said and "Each one" not in said
    assert f"FAIL {UNKNOWN}, the handover" in await lines("111111111111111111", UNKNOWN)


async def test_an_admin_who_is_nobody_fails(lines):
    said = await lines(admins=UNKNOWN)
    assert f"FAIL {UNKNOWN}, in FOOTNOTE_ADMINS" in said and "Each one" not in said


async def test_a_missing_channels_file_is_said_to_be_missing(tmp_path):
    with pytest.raises(SetupError, match=r"channels\.toml was not found\. Create it"):
        await check_audiences(Settings(channels_file=tmp_path / "channels.toml"))
