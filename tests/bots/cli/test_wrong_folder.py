import pytest

NO_FILE = "This folder has no .env file."
WHY = ("library", "why", "leave.md", "--in", "#general")


@pytest.mark.parametrize("command", [("run",), ("run", "slack"), WHY, ("library", "search", "x", "--as", "U0ANN")])
async def test_with_nothing_configured_the_missing_file_is_named_first(cli, monkeypatch, command):
    async def serve(*arguments, **options):
        """The chat would start the built-in model."""

    monkeypatch.setattr("bots.cli.serve.serve", serve)
    assert (await cli(*command)).err.startswith(NO_FILE)


async def test_settings_in_the_environment_or_in_a_file_need_no_such_warning(cli, world, tmp_path):
    assert NO_FILE not in (await cli(*WHY, env=world.provider.env)).err
    (tmp_path / ".env").touch()
    assert NO_FILE not in (await cli(*WHY)).err
