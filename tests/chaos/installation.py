"""Real `footnote run` processes, with both platforms and the model standing in around them."""

from contextlib import AsyncExitStack, asynccontextmanager
from types import SimpleNamespace

from agent_core.grounding.notes import CHECKED, NOT_YET
from tests.chaos.verdict import answer_in, answer_to, judge, judge_marked, judge_support, news_on
from tests.standins.discord import DiscordStandIn
from tests.standins.loopback import until
from tests.standins.model import model_standin
from tests.standins.process import footnote
from tests.standins.slack import SlackStandIn

READY = {"slack": "Connected to Slack", "discord": "Connected to Discord", "worker": "Answering with"}
EXPERT = "expert"


class Installation:
    def __init__(self, stack, model, platforms, env, forked):
        self.model = model
        self.platforms = platforms
        self.env = model.env | platforms["slack"].env | platforms["discord"].env | env
        self.processes = []  # every one that was ever started
        self._stack, self._forked = stack, forked

    async def start(self, *roles, ready=(), **env):
        """Start a process, and wait until it is at work in each role, or in each that should be `ready`."""
        starting = footnote("run", *roles, env=self.env | env, forked=self._forked)
        process = await self._stack.enter_async_context(starting)
        self.processes.append(process)

        def at_work():
            return all(READY[role] in process.log for role in ready or roles)

        await until(lambda: at_work() or process.process.returncode is not None, timeout=120)
        if not at_work():
            raise ChildProcessError(process.log)
        return process


@asynccontextmanager
async def installation(script, env, forked=False):
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(model_standin(script))
        slack = await stack.enter_async_context(SlackStandIn())
        discord = await stack.enter_async_context(DiscordStandIn(specs=False))
        yield Installation(stack, model, {"slack": slack, "discord": discord}, env, forked)


class Thread:
    """One person's questions in one thread."""

    def __init__(self, platform, user="ann", channel=None):
        self.platform = platform
        self.questions = []
        self.sent = []
        self._user = user
        self._channel = channel

    async def ask(self, question):
        if self.sent:
            sent = await self.platform.say(question, thread=self.sent[0].thread, user=self._user)
        else:
            sent = await self.platform.mention(question, user=self._user, channel=self._channel)
        self.questions.append(question)
        self.sent.append(sent)
        return sent

    @property
    def posts(self):
        return self.platform.posts(self.sent[0].thread) if self.sent else []

    @property
    def verdict(self):
        """For a thread whose answers need no check."""
        return self.judge()

    def judge(self, supported=(), written=""):
        return judge(self.questions, self.posts, supported)

    def is_answered(self):
        verdict = self.verdict
        return not (verdict.lost or verdict.marks_missing)


class SupportThread(Thread):
    """A post with no mention. It gets an answer that has passed its check, or a handover."""

    async def ask(self, question):
        self.questions.append(question)
        self.sent.append(await self.platform.say(f"Please help with {question}", user=self._user, channel="help"))

    def judge(self, supported=(), written=""):
        return judge_support(self.questions[0], self.posts, supported, written)


class ReminderThread(Thread):
    """Its two answers are the confirmation and the reminder."""

    async def ask(self, question):
        self.questions += ["set", "due"]
        self.sent.append(await self.platform.mention("remind us in 5 seconds", user=self._user, channel="general"))

    def judge(self, supported=(), written=""):
        posts = [_reading(post, answer_to("set"), "I will remind") for post in self.posts]
        return judge(self.questions, [_reading(post, answer_to("due"), "Reminder") for post in posts])


class MarkedThread(Thread):
    """One question, to whose answer something happens later."""

    due = None  # the label of the mark that it must then show

    def judge(self, supported=(), written=""):
        return judge_marked(self.questions[0], self.posts, supported, self.due)

    async def final_answer(self):
        """Wait for it. None if there is an apology in its place."""

        def answers():
            return [each for each in map(answer_in, self.posts) if each]

        await until(lambda: self.is_answered() and not any(each.says(NOT_YET) for each in answers()), timeout=None)
        return next(iter(answers()), None)


class CorrectedThread(MarkedThread):
    async def follow_up(self, wiki):
        if await self.final_answer():
            self.due, text = "Corrected", f"correct: {news_on(self.questions[0])}."
            sent = await self.platform.say(text, thread=self.sent[0].thread, user=EXPERT)
            await self.platform.redeliver(sent)


class OutdatedThread(MarkedThread):
    """Its answer quotes a page of the library, which then changes. Every third change leaves the quotation alone."""

    async def follow_up(self, wiki):
        [question], answer = self.questions, await self.final_answer()
        if int(question[1:]) % 3 == 0:
            await wiki.publish({question: f"{answer_to(question)} See also the manual."})
        elif answer and answer.says(CHECKED):
            self.due = "Out of date"
            await wiki.publish({question: f"{news_on(question)}."})


def _reading(post, text, opening):
    return SimpleNamespace(text=text, buttons=post.buttons) if post.text.startswith(opening) else post
