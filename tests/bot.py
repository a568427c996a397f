"""The whole product in this process, between a platform's stand-in and a scripted model."""

import asyncio
import inspect
import json
import re
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from agent_core.features.feedback.judge import PROMPT
from agent_core.runtime.dispatcher import Dispatcher
from agent_core.runtime.records.ratings import gather_stats
from agent_core.settings import Settings
from bots.cli import serve
from tests.runtime.records.checking import undeclared
from tests.standins.discord import DiscordStandIn
from tests.standins.loopback import until
from tests.standins.model import Use, model_standin
from tests.standins.services import services
from tests.standins.slack import SlackStandIn

PLATFORMS = {
    "slack": (SlackStandIn, partial(serve.platform_named, "slack")),
    "discord": (DiscordStandIn, partial(serve.platform_named, "discord")),
}


def researcher(asked):
    """Uses the tool that the question names, and repeats what it found."""
    verb, _, rest = asked.question.partition(" ")
    calls = {
        "calculate": Use("calculate", expression=rest),
        "search": Use("wikipedia_search", query=rest),
        "weather": Use("weather", place=rest),
    }
    if verb in calls and not asked.results:
        return calls[verb]
    if asked.results:
        return "Found: " + re.sub(r"</?data>", "", asked.results[-1]).strip()[:600]
    return f"Answer to {asked.question}"


class Bot:
    patience = 60  # seconds

    def __init__(self, chat, platform, world, monkeypatch):
        self.chat, self.world, self._platform = chat, world, platform
        self.script = researcher
        self.judgement = {"sentiment": "neither", "lesson": "", "stated": False}
        self.asked, self.judged, self.heard = [], [], []
        self._monkeypatch = monkeypatch
        self._serving = None
        bot = self

        class Overheard(Dispatcher):
            def __init__(self, services):
                super().__init__(services)
                bot.services, bot.dispatcher = services, self

            def connected(self, platform):
                super().connected(platform)
                bot.connected = True

            async def receive(self, event):
                try:
                    return await super().receive(event)
                finally:
                    bot.heard.append(event)

        monkeypatch.setattr(serve, "Dispatcher", Overheard)

    async def reply(self, asked):
        judging = asked.system == PROMPT
        (self.judged if judging else self.asked).append(asked)
        reply = self.judgement if judging else self.script
        reply = reply(asked) if callable(reply) else json.dumps(reply)
        return await reply if inspect.isawaitable(reply) else reply

    async def start(self, **variables):
        """Start, or start again with further settings, on the same store."""
        await self.stop()
        for name, value in variables.items():
            self._monkeypatch.setenv(name, str(value))
        settings, self.connected = Settings(), False
        platform = self._platform(settings)
        platform.draft_seconds = 0.05
        self._serving = asyncio.create_task(serve.serve(settings, [platform], signals=()))
        await until(lambda: self.connected or (self._serving.done() and self._serving.result()), self.patience)
        await self.chat.ready()

    async def stop(self):
        if self._serving:
            self._serving.cancel()
            await asyncio.wait([self._serving])
            self._serving = None

    async def hears(self, happening):
        """Do something in the chat, and wait until Footnote has taken note of it."""
        before = len(self.heard)
        sent = await happening
        wanted = str(getattr(sent, "id", ""))
        await until(lambda: any(wanted in ("", getattr(event, "id", wanted)) for event in self.heard[before:]))
        return sent

    async def does(self, happening):
        """Do something in the chat, and wait until all that follows from it is over."""
        sent = await self.hears(happening)
        await self.idle()
        return sent

    async def idle(self):
        async with asyncio.timeout(self.patience):
            while await self.services.inbox.waiting() or self.services.background.busy:
                await asyncio.sleep(0.01)

    async def ask(self, text, **details):
        return await self.does(self.chat.mention(text, **details))

    async def follow(self, sent, text, **details):
        return await self.does(self.chat.say(text, thread=sent.thread, **details))

    def texts(self, sent):
        return [post.text for post in self.chat.posts(sent.thread)]

    def answers(self, sent):
        return [post for post in self.chat.posts(sent.thread) if "good" in post.buttons]

    def seen_by(self, user, sent):
        """The posts in a thread, and those that only this person sees."""
        return [*self.chat.posts(sent.thread), *self.chat.private_posts(user)]

    def told(self, user, sent):
        return "\n".join(post.text for post in self.seen_by(user, sent))

    async def with_channel(self, folder, name, rules, members=("ann", "bob"), **variables):
        """Start again with a channel that has rules of its own, and return its id."""
        channel = await self.chat.set_up(name, members, **variables.pop("flags", {}))
        (folder / "channels.toml").write_text(f"[{channel}]\n{rules}\n")
        await self.start(FOOTNOTE_CHANNELS_FILE=folder / "channels.toml", **variables)
        return channel

    async def as_last_release_stored(self):
        """Take out of the store what release 0.2.0 did not write: where each text came from, and who may read it."""
        store, added = self.services.store, r',"(?:origin|previous)":"[^"]*"|,"(?:origins|private)":\[[^\]]*\]'
        for key in [key async for key in store.keys("")]:
            if key.startswith(("uses:", "once:library")):
                await store.delete(key)
            elif key.startswith(("memory:", "answer:", "files:", "lessons:")):
                fields = {name: re.sub(added, "", _unnumbered(text)) for name, text in (await store.read(key)).items()}
                await store.put(
                    key, {name: re.sub(r'(?<="restricted":)true', "false", t) for name, t in fields.items()}, 600
                )

    async def stats(self):
        return await gather_stats(self.services.records, 30)

    async def stored(self):
        """Everything in the store, as one text."""
        store = self.services.store
        return "\n".join([f"{key} {await store.read(key)}" async for key in store.keys("")])


def _unnumbered(stored):
    """Release 0.2.0 gave a thread's earlier messages no date, number or link."""
    remark = r' in this conversation, [^"]*(".*?"author":"[^"]*"),"number":\d+(.*?),"url":"[^"]*"'
    return re.sub(remark, r" said earlier\1\2", stored)


@asynccontextmanager
async def running_bot(parts, monkeypatch, env=()):
    standin, platform = parts
    async with AsyncExitStack() as stack:
        chat, world = await stack.enter_async_context(standin()), await stack.enter_async_context(services())
        bot = Bot(chat, platform, world, monkeypatch)
        bot.provider = await stack.enter_async_context(model_standin(bot.reply))
        stack.push_async_callback(bot.stop)
        await bot.start(**chat.env | world.env | bot.provider.env | dict(env))
        yield bot
        if bot._serving and not bot._serving.done():
            assert undeclared([key async for key in bot.services.store.keys("")]) == []
    faults = [*chat.violations, *chat.pings, *bot.provider.refusals]
    assert not faults, faults
