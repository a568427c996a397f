import pytest

from tests.standins.discord import DiscordStandIn


async def test_a_role_whose_token_is_revoked_ends_the_run_with_its_fix(cli, world):
    async with DiscordStandIn(specs=False) as discord:
        ran = await cli("run", "discord", "worker", env=world.env | discord.env | {"DISCORD_TOKEN": "revoked.token"})
    assert ran.code == 1
    assert "DISCORD_TOKEN" in ran.err.splitlines()[-1] and "Traceback" not in ran.err


async def test_eval_runs_on_the_first_model_whatever_the_fallback(cli, world):
    fallback = {"MODEL": "other", "BASE_URL": "http://127.0.0.1:9/v1", "API_KEY": "other-key"}
    env = world.env | {f"FOOTNOTE_FALLBACK_{name}": value for name, value in fallback.items()}
    ran = await cli("eval", "--limit", "1", env=env)
    assert ran.code == 0 and "standin" in ran.out


@pytest.mark.parametrize("roles", [(), ("slack",), ("worker",)])
async def test_on_heroku_the_bot_does_not_start_without_redis(cli, world, tmp_path, roles):
    ran = await cli("run", *roles, env=world.env | {"DYNO": "bot.1"})
    assert ran.code == 1 and "Set REDIS_URL" in ran.err
    assert not (tmp_path / "data").exists()


async def test_on_heroku_a_command_that_stores_nothing_runs_without_redis(cli, world):
    ran = await cli("tool", "calculate", "expression=6*7", env=world.env | {"DYNO": "run.1"})
    assert (ran.code, ran.out.strip()) == (0, "6*7 = 42")


@pytest.mark.parametrize(
    ("command", "setting"),
    [(["import", "backup"], "REDIS_URL"), (["doctor"], "REDIS_URL"), (["library", "add", "."], "FOOTNOTE_LIBRARY_URL")],
)
async def test_on_heroku_nothing_else_is_put_in_sqlite(cli, world, command, setting):
    ran = await cli(*command, env=world.env | {"DYNO": "run.1"})
    assert ran.code == 1 and f"would be lost. Set {setting}" in ran.out + ran.err
