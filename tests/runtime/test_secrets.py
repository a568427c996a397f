"""Every secret setting gets a value of its own, and every service fails in a way that echoes what it was sent."""

import re
import signal

import httpx

from agent_core.settings import Settings
from tests.standins.collector import collector_standin
from tests.standins.discord import DiscordStandIn
from tests.standins.loopback import until
from tests.standins.model import Fail, Say, Use, model_standin
from tests.standins.process import footnote, output_of
from tests.standins.services import services
from tests.standins.slack import SlackStandIn

CALLS = [
    Use("web_search", query="news"),
    Use("weather", place="London"),
    Use("stock_quote", symbol="NVDA"),
    Use("wikipedia_search", query="Nvidia"),
]


def script(asked):
    if asked.question == "break":
        return Fail(401, f"Refused: {dict(asked.headers)}")
    return "\n".join(asked.results) if asked.results else Say(calls=CALLS)


async def test_no_secret_reaches_a_log_trace_metric_export_the_model_or_the_chat(redis_server, tmp_path):
    redis_server.command("ACL", "SETUSER", "planted", "on", ">planted-redis-word", "~*", "&*", "+@all")
    async with (
        SlackStandIn() as slack,
        DiscordStandIn() as discord,
        services() as world,
        collector_standin() as collector,
        model_standin(script) as provider,
        model_standin(script, key="planted-fallback-key") as fallback,
    ):
        env = {**slack.env, **discord.env, **world.env, **provider.env, **collector.env}
        env |= {
            "SLACK_SIGNING_SECRET": "0123456789abcdef0123456789planted",
            "OPENWEATHERMAP_API_KEY": "planted-weather-key",
            "ANTHROPIC_API_KEY": "planted-claude-key",
            "CONFLUENCE_API_TOKEN": "planted-confluence-token",
            "NOTION_TOKEN": "planted-notion-token",
            "GITHUB_TOKEN": "planted-github-token",
            "REDIS_URL": redis_server.url.replace("://", "://planted:planted-redis-word@"),
            "FOOTNOTE_LIBRARY_URL": provider.url.replace("http://", "postgresql://planted:planted-library-word@"),
            "FOOTNOTE_FALLBACK_MODEL": "second",
            "FOOTNOTE_FALLBACK_BASE_URL": fallback.url,
            "FOOTNOTE_FALLBACK_API_KEY": "planted-fallback-key",
            "FOOTNOTE_LOG_LEVEL": "debug",
            "FOOTNOTE_LOG_TEXT": "1",
            "FOOTNOTE_OTEL_TEXT": "1",
            "FOOTNOTE_TRACE": "1",
            "FOOTNOTE_HEALTH_PORT": "0",
        }
        fields = [name for name, field in Settings.model_fields.items() if "SecretStr" in str(field.annotation)]
        secrets = [env[Settings.variable(name)] for name in fields] + ["planted-redis-word", "planted-library-word"]
        assert len(set(secrets)) == len(secrets) >= 10

        world.fail(500)
        shown = []
        async with footnote("run", env=env) as bot:
            for chat in (slack, discord):
                await chat.ready()
                for text in ("look things up", "break", "I pasted " + " ".join(secrets)):
                    chat.fail(500)
                    question = await chat.mention(text)
                    shown.append((chat, question))
                    await until(lambda: len(re.findall(r"Turn (answered|failed)", bot.log)) == len(shown))
            redis_server.restart()
            [address] = re.findall(r"/metrics on (\S+)", bot.log)
            async with httpx.AsyncClient(trust_env=False) as client:
                metrics = (await client.get(f"http://{address}/metrics")).text
            bot.signal(signal.SIGTERM)
            await bot.wait()
            log = bot.log
            assert "Unclosed" not in log
        await output_of("export", str(tmp_path / "backup"), env=env | {"REDIS_URL": redis_server.url})
        async with footnote("doctor", env=env) as doctor:
            assert await doctor.wait() == 1
            diagnosis = doctor.log

    places = {
        "log": (log, "Asked: break"),
        "doctor": (diagnosis, "SerpApi"),
        "metrics": (metrics, 'footnote_turns_total{outcome="failed"'),
        "traces": (collector.raw.decode(errors="replace"), "look things up"),
        "export": ((tmp_path / "backup").read_text(), "look things up"),
        "model": (str([asked.body for asked in provider.requests + fallback.requests]), "I pasted [secret]"),
        "chat": (str([post.text for chat, sent in shown for post in chat.posts(sent.thread)]), "London"),
    }
    for place, (text, proof_of_life) in places.items():
        assert proof_of_life in text, place
        assert [secret for secret in secrets if secret in text] == [], place
