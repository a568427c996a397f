"""One team's Footnote: its settings, its processes, and the people who talk to it on Slack and Discord."""

import asyncio
import json
import signal
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count

from tests.chaos.installation import READY
from tests.standins.discord import DiscordStandIn
from tests.standins.loopback import until
from tests.standins.model import model_standin
from tests.standins.slack import SlackStandIn
from tests.upgrade.model import DOCUMENTS, WORDS, Script, answer_to, texts_in

PATIENCE = 60  # seconds to wait for a reply
ADMIN, GUEST = "ada", "gus"  # neither is in a private channel
MODERATOR = "bob"
STAFF = ("ann", MODERATOR, *(f"colleague{number}" for number in range(8)))


class Stuck(Exception):
    """A step failed, so that the later ones cannot be checked."""


@dataclass(frozen=True)
class Exchange:
    """Something that a person said, and what has come of it so far."""

    chat: "Chat"
    user: str
    sent: object  # the stand-in's record of the message
    tag: str
    earlier: frozenset[str]  # the ids of the posts that were there before
    is_private: bool

    def _later(self, posts):
        later = [post for post in posts if post.id not in self.earlier]
        return [post for post in later if not post.text.endswith(f"{self.tag}?")]  # Discord's /ask shows the question

    @property
    def private_replies(self):
        return self._later(self.chat.standin.private_posts(self.user))

    @property
    def replies(self):
        """Footnote's later posts where the answer belongs, drafts included."""
        return self.private_replies if self.is_private else self._later(self.chat.standin.posts(self.sent.thread))

    @property
    def finished(self):
        return [post for post in self.replies if _is_finished(post)]

    @property
    def text(self):
        return "\n".join(post.text for post in self.finished)

    @property
    def all_text(self):
        """With the private replies too, since some commands are answered privately wherever they are said."""
        return "\n".join(post.text for post in (*self.replies, *self.private_replies) if _is_finished(post))

    async def shows(self, words):
        return await eventually(lambda: words in self.all_text)

    async def reaching(self, state):
        if not await eventually(lambda: state(self)):
            raise Stuck(f"On {self.chat.name}, {self.user} got no answer to {self.tag}. Seen: {self.all_text!r}")
        return self

    @property
    def sent_to_model(self):
        return sent_in(self.chat.requests_for(self.tag))

    @property
    def reached_model(self):
        """The names of the team's texts that the model was given in this turn."""
        return texts_in(self.sent_to_model)

    @property
    def memory(self):
        """The earlier answers that the model was given as its own."""
        return "\n".join(text for asked in self.chat.requests_for(self.tag)[:1] for text in asked.texts("assistant"))


def sent_in(requests):
    return json.dumps([asked.body for asked in requests])


def _is_finished(post):
    return post.text and "stop" not in post.buttons and not post.text.startswith("Thinking")


async def eventually(condition, seconds=PATIENCE):
    """Whether a condition comes true in time."""
    with suppress(TimeoutError):
        await until(condition, seconds)
    return bool(condition())


class Chat:
    """One platform. A `place` is a channel's name, "direct", or an earlier `Exchange` whose thread goes on."""

    def __init__(self, name, standin, provider, tags):
        self.name, self.standin, self._provider, self._tags = name, standin, provider, tags
        self.channels = {}  # ids, by name

    async def furnish(self):
        standin = self.standin
        for name in ("general", "social", "help"):
            self.channels[name] = await standin.set_up(name, (*STAFF, ADMIN))
        self.channels["payroll"] = await standin.set_up("payroll", (*STAFF, "pat"), private=True)
        self.channels["leads"] = await standin.set_up("leads", (*STAFF, "lee"), private=True)
        standin.make_moderator(MODERATOR)
        for name in ("general", "leads"):
            standin.plant(f"The plan is called {WORDS[f'#{name}']}.", channel=name, ago=7200)
        if self.name == "Slack":
            standin.make_guest(GUEST)
            for name in ("guests", "help"):
                self.channels[name] = await standin.set_up(name, (*STAFF, GUEST))
            self.channels["partners"] = await standin.set_up("partners", STAFF, is_ext_shared=True)
        else:
            self.other_server, self.channels["elsewhere"] = await standin.join("elsewhere")

    def new_tag(self):
        return f"q{next(self._tags):04}"

    def requests_for(self, tag):
        """The model's requests in one turn, the verifier's included."""
        own = [asked for asked in self._provider.requests if tag in asked.question]
        return own + [asked for asked in self._provider.checks if tag in asked.prompt]

    async def send(self, text, place="general", user="ann", privately=False, mention=True, **more):
        """Say something without waiting. A `{}` in the text stands for its tag."""
        standin, text = self.standin, text.format(tag := self.new_tag())
        thread = place.sent.thread if isinstance(place, Exchange) else None
        earlier = frozenset(
            post.id for post in (*standin.private_posts(user), *(standin.posts(thread) if thread else ()))
        )
        if place == "direct":
            sent = await standin.direct(text, user, **more)
        elif privately and self.name == "Slack":
            sent = await standin.command(text, user, place)
        elif privately:
            sent = await standin.slash("ask", user, channel=place, question=text, private=True)
        else:
            say = standin.mention if mention else standin.say
            sent = await say(text, user=user, thread=thread, channel=None if thread else place, **more)
        return Exchange(self, user, sent, tag, earlier, privately or place == "direct")

    async def tell(self, *arguments, **details):
        """Say something, and wait for any reply."""
        return await (await self.send(*arguments, **details)).reaching(lambda exchange: exchange.all_text)

    async def ask(self, *arguments, **details):
        """Ask something, and wait for the model's answer to this very question, or for a refusal."""

        def is_over(exchange):
            return answer_to(exchange.tag) in exchange.text or exchange.text.startswith("Sorry")

        return await (await self.send(*arguments, **details)).reaching(is_over)


class Installation:
    def __init__(self, stack, folder, store, script, provider, chats, env):
        self.folder, self.store, self.script, self.provider, self.chats = folder, store, script, provider, chats
        self.slack, self.discord = chats
        self.release = None
        self.env = provider.env | self.slack.standin.env | self.discord.standin.env | env
        self._stack = stack

    async def furnish(self):
        """Make the channels, the documents and the channels file."""
        rules = ""
        for chat in self.chats:
            await chat.furnish()
            rules += f'[{chat.channels["payroll"]}]\nlibrary = ["salaries", "*"]\n'
            rules += f"[{chat.channels['social']}]\nlibrary = []\n"
            rules += f'[{chat.channels["help"]}]\nsupport = true\nhandover = "{chat.standin.user_id(MODERATOR)}"\n'
        (channels_file := self.folder / "channels.toml").write_text(rules)
        admins = ",".join(chat.standin.user_id(ADMIN) for chat in self.chats)
        self.env |= {"FOOTNOTE_CHANNELS_FILE": channels_file, "FOOTNOTE_ADMINS": admins}
        for name, text in DOCUMENTS.items():
            (self.folder / name).mkdir()
            (self.folder / name / "page.md").write_text(text)

    def reinstall_slack_app(self):
        scopes = self.slack.standin.server.scopes
        scopes.clear()
        scopes.update(self.release.slack_scopes)

    def _running(self, arguments, env):
        return self.release.running(*arguments, env=self.env | self.store.env | env, cwd=self.folder)

    async def command(self, *arguments, may_fail=False, **env):
        """Run a command to its end, and return what it printed."""
        async with self._running(arguments, env) as running:
            if await running.wait() and not may_fail:
                raise Stuck(f"`footnote {' '.join(arguments)}` failed:\n{running.log}")
            return running.log

    async def start(self, *roles, **env):
        process = await self._stack.enter_async_context(self._running(("run", *roles), env))

        def is_at_work():
            return all(READY[role] in process.log for role in roles or READY)

        await eventually(lambda: is_at_work() or process.process.returncode is not None, 120)
        if not is_at_work():
            raise Stuck(f"`footnote run` did not start:\n{process.log}")
        return process

    async def stop(self, process, number=signal.SIGTERM):
        process.signal(number)
        await asyncio.wait_for(process.wait(), PATIENCE)


@asynccontextmanager
async def installation(folder, store, env):
    async with AsyncExitStack() as stack:
        script, tags = Script(), count(1)
        provider = await stack.enter_async_context(model_standin(script))
        standins = {"Slack": SlackStandIn(), "Discord": DiscordStandIn(specs=False)}
        chats = [Chat(name, await stack.enter_async_context(each), provider, tags) for name, each in standins.items()]
        await (made := Installation(stack, folder, store, script, provider, chats, env)).furnish()
        yield made
