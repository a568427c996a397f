import asyncio
import signal

import pytest
from dotenv import dotenv_values

from bots.cli.token_shapes import belongs_elsewhere, wrong_shape
from tests.bots.cli.command import on_a_terminal
from tests.standins.discord import DiscordStandIn
from tests.standins.model import model_standin
from tests.standins.services import OPENWEATHERMAP_KEY, SERPAPI_KEY
from tests.standins.slack.server import APP_TOKEN, BOT_TOKEN


@pytest.fixture
def addresses(world):
    return {
        name: value
        for name, value in world.env.items()
        if name.upper().endswith(("_URL", "_PROXY")) and "OPENAI" not in name
    }


@pytest.fixture
def file(tmp_path):
    return tmp_path / ".env"


async def test_each_value_is_tried_and_saved_in_a_private_file_that_keeps_the_rest(cli, world, addresses, file):
    before = "# Mine\nOTHER='a b'  # kept\nSLACK_BOT_TOKEN=old…\nFOOTNOTE_TRACE=on"
    file.write_text(before, "utf-8-sig")
    provider = world.provider
    secrets = [BOT_TOKEN, APP_TOKEN, provider.key, SERPAPI_KEY, OPENWEATHERMAP_KEY]
    lines = [f' "{BOT_TOKEN}"\r', APP_TOKEN, "", provider.key, provider.url, "standin", *secrets[3:]]
    ran = await cli("init", env=addresses, stdin="\n".join(lines))

    assert ran.code == 0, ran
    assert "https://api.slack.com/apps?new_app=1" in ran.out
    assert "FAIL" not in ran.out
    assert not any(secret in ran.out + ran.err for secret in secrets)
    assert file.stat().st_mode & 0o777 == 0o600
    assert file.read_text("utf-8-sig").startswith(
        before.replace("old…", BOT_TOKEN) + f"\nSLACK_APP_TOKEN={APP_TOKEN}\n"
    )
    assert (await cli("doctor", env=addresses)).code == 0
    assert dotenv_values(file)["OPENWEATHERMAP_API_KEY"] == OPENWEATHERMAP_KEY


async def test_it_asks_for_a_contact_for_wikimedia(cli, addresses, file):
    ran = await cli("init", env=addresses, stdin="\n" * 7 + "ops@example.com\n")
    assert (ran.code, dotenv_values(file)) == (0, {"FOOTNOTE_CONTACT": "ops@example.com"})
    assert "Wikipedia: wikipedia_search works\n" in ran.out


async def test_a_wrong_value_is_explained_and_asked_for_again(cli, addresses, file):
    ran = await cli("init", env=addresses, stdin=f"{APP_TOKEN}\nxoxb-…\nxoxb-wrong\n{BOT_TOKEN}\n")
    assert ran.code == 0
    assert all(words in ran.out for words in ("must start with xoxb-", "copy it again", "Slack refused"))
    assert dotenv_values(file) == {"SLACK_BOT_TOKEN": BOT_TOKEN}


async def test_a_refused_value_replaces_nothing_unless_it_is_given_twice(cli, addresses, file):
    file.write_text(f"SLACK_BOT_TOKEN={BOT_TOKEN}\n")
    ran = await cli("init", env=addresses, stdin="xoxb-wrong\n")
    assert (ran.code, dotenv_values(file)) == (0, {"SLACK_BOT_TOKEN": BOT_TOKEN})
    assert "what was set before stays" in ran.out and "Not saved" not in ran.err
    assert "repeat the same one to save it anyway" in ran.out
    await cli("init", env=addresses, stdin="xoxb-wrong\nxoxb-wrong\n")
    assert dotenv_values(file) == {"SLACK_BOT_TOKEN": "xoxb-wrong"}


async def test_a_refused_value_with_none_before_it_is_an_error(cli, addresses):
    ran = await cli("init", env=addresses, stdin="xoxb-wrong\n")
    assert ran.code == 1 and "Not saved: Slack" in ran.err


LIKE_DISCORDS = f"{'M' * 26}.{'a' * 6}.{'b' * 38}"


async def test_a_secret_at_the_wrong_prompt_is_neither_tried_nor_saved_even_if_repeated(cli, world, addresses, file):
    ran = await cli("init", env=addresses, stdin=f"{LIKE_DISCORDS}\n" * 2)
    assert ran.code == 0 and not file.exists() and not world.slack.calls
    assert "belongs at the prompt DISCORD_TOKEN" in ran.out and LIKE_DISCORDS not in ran.out


@pytest.mark.parametrize(
    ("field", "pasted", "prompt"),
    [
        ("slack_app_token", f"DISCORD_TOKEN='Bot {LIKE_DISCORDS}'", "DISCORD_TOKEN"),
        ("discord_token", "sk-ant-0123", "OPENAI_API_KEY or ANTHROPIC_API_KEY"),
        ("openai_api_key", BOT_TOKEN, "SLACK_BOT_TOKEN"),
        ("openai_model", LIKE_DISCORDS, "DISCORD_TOKEN"),
        ("serpapi_api_key", "0a" * 16, "OPENWEATHERMAP_API_KEY"),
        ("openweathermap_api_key", "0a" * 32, "SERPAPI_API_KEY"),
        ("contact", "sk-0123", "OPENAI_API_KEY or ANTHROPIC_API_KEY"),
        ("notion_token", "ghp_0123", "GITHUB_TOKEN"),
        ("github_token", "ntn_0123", "NOTION_TOKEN"),
    ],
)
def test_each_prompt_says_where_another_services_secret_belongs(field, pasted, prompt):
    assert belongs_elsewhere(field, pasted).endswith(f"the prompt {prompt}.")


@pytest.mark.parametrize("key", ["sk-or-0123", "gsk_0123", "0a" * 32, "ghp_0123"])
def test_another_providers_key_is_tried_only_with_an_address(key):
    assert "OPENAI_BASE_URL" in wrong_shape("openai_api_key", key)
    assert not (wrong_shape("openai_api_key", key, has_model_address=True) or belongs_elsewhere("openai_api_key", key))


async def test_swapped_tokens_can_be_mended(cli, addresses, file):
    file.write_text(f"SLACK_BOT_TOKEN={APP_TOKEN}\nSLACK_APP_TOKEN={BOT_TOKEN}\n")
    assert (await cli("init", env=addresses, stdin=f"{BOT_TOKEN}\n{APP_TOKEN}\n")).code == 0
    assert dotenv_values(file) == {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_APP_TOKEN": APP_TOKEN}


async def test_a_file_that_cannot_be_read_is_left_alone(cli, addresses, file):
    file.write_bytes(before := b"A=1\nnot a setting")
    ran = await cli("init", env=addresses, stdin=BOT_TOKEN)
    assert (ran.code, file.read_bytes()) == (1, before)


async def test_a_file_saved_as_utf_16_keeps_what_it_held(cli, addresses, file):
    file.write_bytes("FOOTNOTE_INSTRUCTIONS=Olá\r\n".encode("utf-16"))
    assert (await cli("init", env=addresses, stdin=f"{BOT_TOKEN}\n{APP_TOKEN}\n")).code == 0
    assert list(dotenv_values(file).values()) == ["Olá", BOT_TOKEN, APP_TOKEN]


async def test_a_pasted_token_is_hidden_and_outlasts_an_interruption(addresses, file):
    async with on_a_terminal("init", cwd=file.parent, env=addresses) as (person, process):
        await person.sees("SLACK_BOT_TOKEN:")
        person.types(BOT_TOKEN + "\n")
        assert BOT_TOKEN not in await person.sees("SLACK_APP_TOKEN:")
        while process.returncode is None:  # Python misses one that comes between the prompt and the read
            process.send_signal(signal.SIGINT)
            await asyncio.wait([asyncio.ensure_future(process.wait())], timeout=2)
        assert process.returncode != 0
    assert dotenv_values(file) == {"SLACK_BOT_TOKEN": BOT_TOKEN}


async def test_a_discord_token_earns_its_invite_link(cli, file):
    async with DiscordStandIn(specs=False) as discord:
        token = discord.env.pop("DISCORD_TOKEN")
        ran = await cli("init", env=discord.env, stdin=f"\na.wrong.token\nBot {token}\n")
    assert (ran.code, dotenv_values(file)) == (0, {"DISCORD_TOKEN": token})
    assert "Reset Token, and use that" in ran.out
    assert "Add it to a server: https://discord.com/oauth2/authorize?client_id=" in ran.out


async def test_a_whole_pasted_line_gives_its_value(cli, addresses, file):
    await cli("init", env=addresses, stdin=f'SLACK_BOT_TOKEN={BOT_TOKEN}\nexport SLACK_APP_TOKEN="{APP_TOKEN}"\n')
    assert dotenv_values(file) == {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_APP_TOKEN": APP_TOKEN}


async def test_the_next_commands_are_named_as_this_one_was_started(cli, addresses, monkeypatch):
    monkeypatch.delenv("MAKELEVEL", raising=False)
    assert "`footnote run`" in (await cli("init", env=addresses)).out
    assert "`make run`" in (await cli("init", env=addresses | {"MAKELEVEL": 1})).out


@pytest.mark.parametrize("before", ["", "OPENAI_API_KEY=sk-other\n"])
async def test_a_key_of_anthropics_sets_up_claude(cli, world, addresses, file, before):
    file.write_text(before)
    async with model_standin(world.provider.script, api="messages", key="sk-ant-0123456789") as claude:
        ran = await cli("init", env=addresses, stdin=f"\n\n{claude.key}\n{claude.url}\n\n")
    saved = {"ANTHROPIC_API_KEY": claude.key, "ANTHROPIC_BASE_URL": claude.url, "ANTHROPIC_MODEL": "claude-sonnet-5-5"}
    assert ran.code == 0 and saved.items() <= dotenv_values(file).items() and claude.key not in ran.out
    assert "ok    Model: claude-sonnet-5-5 called calculate" in ran.out
    assert ("Remove both to use Claude" in ran.out) == bool(before)
