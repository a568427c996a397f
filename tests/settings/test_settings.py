"""Reading settings as people type and save them, and reporting mistakes."""

import pytest

from agent_core.settings import Settings, SetupError, load_settings
from agent_core.settings.channels import ChannelRules


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / ".env").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(tmp_path / ".env")

    return load


@pytest.mark.parametrize(
    "text",
    [
        "DISCORD_TOKEN=abc.def\nFOOTNOTE_MAX_STEPS=3",
        "\ufeffDISCORD_TOKEN=abc.def\r\nFOOTNOTE_MAX_STEPS=3\r\n",
        "DISCORD_TOKEN=abc.def\rFOOTNOTE_MAX_STEPS=3\r",
        "# mine\n\n  export DISCORD_TOKEN = 'abc.def'  # the bot\nfootnote_max_steps=\"3\"\n",
        "DISCORD_TOKEN=“abc.def”\nFOOTNOTE_MAX_STEPS=3\u00a0\nOPENAI_API_KEY=\nREDIS_URL=' '",
        "DISCORD_TOKEN=Bot abc.def\nFOOTNOTE_MAX_STEPS=3",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, text):
    assert load(text) == Settings(discord_token="abc.def", max_steps=3)


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("FOOTNOTE_DAILY_TOKENS=1,500,000", "daily_tokens", 1_500_000),
        ("FOOTNOTE_DAILY_TOKENS=1\u202f500", "daily_tokens", 1500),
        ("FOOTNOTE_TRACE=ON", "trace", True),
        ("FOOTNOTE_LOG_LEVEL=Debug", "log_level", "debug"),
        ("FOOTNOTE_TIMEZONE=america/new york", "timezone", "America/New_York"),
        ("FOOTNOTE_ADMINS=U1, U2;U3", "admins", ("U1", "U2", "U3")),
        ('FOOTNOTE_ADMINS=["U1", "U2"]', "admins", ("U1", "U2")),
        ("FOOTNOTE_ADMINS=<@U1> <@!22>", "admins", ("U1", "22")),
        ("FOOTNOTE_ALLOWED_CHANNELS=<#C1|general>,<#22>", "allowed_channels", ("C1", "22")),
        ("FOOTNOTE_TOOL_MODULES=my tools.py, more", "tool_modules", ("my tools.py", "more")),
        ('FOOTNOTE_INSTRUCTIONS="Be brief.\nBe kind."', "instructions", "Be brief.\nBe kind."),
    ],
)
def test_values_are_read_as_people_type_them(load, line, field, value):
    assert getattr(load(line), field) == value


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("FOOTNOTE_MAX_STEP=3", "Did you mean FOOTNOTE_MAX_STEPS?"),
        ("FOOTNOTE_DISCORD_TOKEN=hunter2", "Did you mean DISCORD_TOKEN?"),
        ("FOOTNOTE_COLOUR=red", "FOOTNOTE_COLOUR in .* is not a setting"),
        ("FOOTNOTE_MAX_STEPS=0", "FOOTNOTE_MAX_STEPS is not valid: it must be greater than or equal to 1"),
        ("FOOTNOTE_DAILY_TOKENS=500.000", "thousands or decimals"),
        ("FOOTNOTE_TURN_SECONDS=inf", "FOOTNOTE_TURN_SECONDS .* finite"),
        ("FOOTNOTE_ADMINS=U1, @ann", "FOOTNOTE_ADMINS .* ids, not names"),
        ("FOOTNOTE_ALLOWED_CHANNELS=#general", "FOOTNOTE_ALLOWED_CHANNELS .* ids, not names"),
        ("FOOTNOTE_TRACE=maybe", "FOOTNOTE_TRACE .* on or off"),
        ("FOOTNOTE_TIMEZONE=Talinn", "FOOTNOTE_TIMEZONE .* Europe/Tallinn"),
        ("FOOTNOTE_TIMEZONE=../Europe", "FOOTNOTE_TIMEZONE .* IANA"),
        ("FOOTNOTE_MCP_FILE=~nobody-here/data", "FOOTNOTE_MCP_FILE .* in full"),
        ("OPENAI_BASE_URL=localhost:11434", "OPENAI_BASE_URL .* whole address"),
        ("OPENAI_BASE_URL=http://[::1", "OPENAI_BASE_URL .* whole address"),
        ("REDIS_URL=localhost:6379", "REDIS_URL .* redis://localhost"),
        ("REDIS_URL=redis://:hunter2/x@localhost", "REDIS_URL .* percent-encoded"),
        ("OPENAI_API_KEY=hunter2…", "OPENAI_API_KEY .* copy it again"),
        ('OPENAI_API_KEY="hunter2\nrest"', "OPENAI_API_KEY .* line break"),
        ("OPENAI_API_KEY=sk-\n\nhunter2", "Line 3 of"),
        ("OPENAI_API_KEY: hunter2", "Line 1 of"),
        ('OPENAI_API_KEY="hunter2', "Line 1 of"),
        ("SLACK_BOT_TOKEN=xapp-hunter2\nSLACK_APP_TOKEN=xoxb-hunter2", "are swapped"),
        ("SLACK_BOT_TOKEN=xoxp-hunter2", "SLACK_BOT_TOKEN must start with xoxb-"),
        ("SLACK_APP_TOKEN=xoxb-hunter2", "SLACK_APP_TOKEN must start with xapp-"),
        (b"\x7fELF" + bytes(range(32)) * 9, "is not text"),
        ("FOOTNOTE_ALLOWED_PEOPLE=${UNSET}", "FOOTNOTE_ALLOWED_PEOPLE is set but holds no id"),
        ("FOOTNOTE_ALLOWED_CHANNELS= #general", "FOOTNOTE_ALLOWED_CHANNELS .* id"),
        ("FOOTNOTE_ALLOWED_SERVERS=[ , ]", "FOOTNOTE_ALLOWED_SERVERS is set but holds no id"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix_and_no_secret(load, text, words):
    with pytest.raises(SetupError, match=words) as raised:
        load(text)
    assert "hunter2" not in str(raised.value)


def test_every_fault_is_named_at_once(load):
    with pytest.raises(SetupError) as raised:
        load("FOOTNOTE_TRASE=on\nPORT=web\nFOOTNOTE_MEMORY_K=-1")
    assert [line.split()[0] for line in str(raised.value).splitlines()] == [
        "FOOTNOTE_TRASE",
        "PORT",
        "FOOTNOTE_MEMORY_K",
    ]


def test_the_environment_wins_unless_it_is_blank(load, monkeypatch):
    monkeypatch.setenv("FOOTNOTE_MAX_STEPS", '"4"')
    monkeypatch.setenv("PORT", " ")
    settings = load("FOOTNOTE_MAX_STEPS=3\nPORT=80")
    assert (settings.max_steps, settings.port) == (4, 80)


def test_other_programs_variables_are_not_settings(load, monkeypatch):
    clean = Settings()
    for name, value in {"HOST": "a", "TRACE": "1", "FOOTNOTE_PORT": "tcp://x:80", "FOOTNOTE_SERVICE_HOST": "x"}.items():
        monkeypatch.setenv(name, value)
    assert load("HOST=b\nTRACE=1\nTIMEZONE=Mars\nDATABASE_URL=x") == clean


def test_a_mistyped_name_in_the_environment_is_refused(load, monkeypatch):
    monkeypatch.setenv("FOOTNOTE_ALLOWED_SERVER", "T1")
    with pytest.raises(SetupError, match=r"in the environment .* FOOTNOTE_ALLOWED_SERVERS"):
        load("")


@pytest.mark.parametrize("name", ["FOOTNOTE_ALLOWED_GUILDS", "FOOTNOTE_ALLOWLIST", "FOOTNOTE_DAILY_BUDGET"])
def test_a_guessed_name_for_an_access_list_or_a_cap_is_refused_in_the_environment(load, monkeypatch, name):
    monkeypatch.setenv(name, "5")
    with pytest.raises(SetupError, match=f"{name} in the environment is not a setting"):
        load("")


@pytest.mark.parametrize("name", ["ALLOWED_CHANNELS", "DAILY_SPEND"])
def test_an_access_list_or_a_cap_without_its_prefix_is_refused_unless_the_real_one_is_set(load, name):
    with pytest.raises(SetupError, match=f"Did you mean FOOTNOTE_{name}"):
        load(f"{name}=5")
    assert load(f"{name}=5\nFOOTNOTE_{name}=6\nALLOWED_HOSTS=example.com") != Settings()


def test_a_bare_name_in_a_list_of_ids_gets_a_warning(load, caplog):
    load("FOOTNOTE_ALLOWED_CHANNELS=C012AB3CD, 80351110224678912")
    assert not caplog.text
    load("FOOTNOTE_ALLOWED_CHANNELS=C012AB3CD, general")
    assert "FOOTNOTE_ALLOWED_CHANNELS holds what looks like a name" in caplog.text


def test_a_setting_with_two_values_gets_a_warning_that_shows_neither(load, caplog):
    load("DISCORD_TOKEN=\nDISCORD_TOKEN=abc.def\nDISCORD_TOKEN='abc.def'\nOTHER=1\nOTHER=2")
    assert not caplog.text
    assert load("DISCORD_TOKEN=abc.def\ndiscord_token=ghi.jkl") == Settings(discord_token="ghi.jkl")
    assert "DISCORD_TOKEN is set more than once" in caplog.text
    assert "abc.def" not in caplog.text and "ghi.jkl" not in caplog.text


def test_a_name_that_may_be_another_programs_gets_only_a_warning(load, caplog):
    assert load("DISCORD_BOT_TOKEN=abc").discord_token is None
    assert "Did you mean DISCORD_TOKEN?" in caplog.text


def test_secrets_are_blanked_in_each_spelling():
    settings = Settings(openai_api_key="sk/a+b=c", redis_url="redis://:p%2fss%20word@localhost")
    assert settings.redact("sk/a+b=c sk%2Fa%2Bb%3Dc p/ss word p%2fss%20word") == " ".join(["[secret]"] * 4)


def test_an_empty_access_list_in_the_environment_stops_the_start(load, monkeypatch):
    monkeypatch.setenv("FOOTNOTE_ALLOWED_PEOPLE", "")
    with pytest.raises(SetupError, match="FOOTNOTE_ALLOWED_PEOPLE is set but holds no id"):
        load("")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_a_file_in_another_encoding_reads_the_same(load, encoding):
    instructions = "Répondez en français, à côté de la plaque – très brièvement"
    assert load(f"FOOTNOTE_INSTRUCTIONS={instructions}\r\n".encode(encoding)).instructions == instructions


@pytest.mark.parametrize("key", ["ollama", "lm-studio", "not-needed", "sk-no-key-required", "Placeholder"])
def test_a_placeholder_key_is_no_secret(key):
    assert Settings(openai_api_key=key).redact(f"what is {key}?") == f"what is {key}?"
    assert Settings(openai_api_key=f"{key}-7fq2").redact(f"{key}-7fq2") == "[secret]"
    assert Settings(redis_url=f"redis://:{key}@localhost").redact(key) == "[secret]"


def test_health_gives_way_to_slack_on_the_same_port():
    assert Settings(port=8080, health_port=8080, slack_signing_secret="s").health_at == 8081
    assert Settings(port=8080, health_port=8080, slack_app_token="xapp-1").health_at == 8080


def test_a_tools_name_may_be_written_in_any_case_and_with_dashes():
    assert Settings(disabled_tools="Read-Page").disabled_tools == ("read_page",)
    assert ChannelRules(tools=["Read-Page"]).allows("read_page") and ChannelRules(tools=["get_x"]).allows("Get-X")
