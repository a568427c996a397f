"""Questions, support posts, reminders, corrections and page edits, for three workers on Redis while things break."""

import asyncio
import itertools
import random
import re
import signal
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass

from agent_core.agent.correction import REVISE
from agent_core.grounding.notes import NOT_YET
from agent_core.settings import Settings
from agent_core.store import open_storage
from tests.chaos.installation import (
    EXPERT,
    CorrectedThread,
    MarkedThread,
    OutdatedThread,
    ReminderThread,
    SupportThread,
    Thread,
    installation,
)
from tests.chaos.verdict import Verdict, answer_in, answer_to, news_on, wrong_answer_to
from tests.chaos.wiki import Wiki
from tests.standins.loopback import until
from tests.standins.model import Fail, Say, Use, doubting, verdicts
from tests.standins.redis_server import RedisServer

WORKERS = 3
LEASE_SECONDS = 3
QUESTIONS_A_SECOND = 8
QUESTIONS_A_THREAD = 5
OPEN_THREADS = 6
QUESTIONS_A_ROUND = 100
# After the last fault; what has no answer by then is lost. Catching up may read only 25 of Slack's threads a minute.
PATIENCE_SECONDS = 240
SOURCED = 0.5  # the share of ordinary questions that are looked up in the manual, as every support post is
WRONG = 0.6  # the share of answers from the manual that are wrong at first
OTHERS = {3: SupportThread, 5: OutdatedThread, 7: ReminderThread, 9: CorrectedThread}  # by a question's last digit
MANUAL = """
from agent_core import Source, tool

@tool(local=True)
def manual(text: str):
    "Find a text in the manual."
    return Source("Manual", "https://example.com/manual", text)
"""


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    faults: Counter
    spoilt: list[str]  # what each thread shows, if that is anything but its proper replies


async def run_chaos(questions, seed, folder, forked=False):
    """The seed fixes the faults and their order; where each one lands depends on timing."""
    with RedisServer(folder / "redis", "--appendfsync", "always") as redis:
        env = {"REDIS_URL": redis.url, "FOOTNOTE_LEASE_SECONDS": LEASE_SECONDS}
        async with installation((), env, forked) as site:
            desks = {await platform.set_up("help"): platform.role("helper") for platform in site.platforms.values()}
            rules = [f'[{desk}]\nsupport = true\nhandover = "{team}"' for desk, team in desks.items()]
            (folder / "channels.toml").write_text("\n".join(rules))
            (folder / "manual.py").write_text(MANUAL)
            site.env |= {
                "FOOTNOTE_CHANNELS_FILE": folder / "channels.toml",
                "FOOTNOTE_TOOL_MODULES": folder / "manual.py",
            }
            for platform in site.platforms.values():
                platform.make_moderator(EXPERT)
            try:
                with closing(Wiki(folder)) as wiki:
                    site.env |= wiki.env
                    return await Chaos(site, redis, wiki, seed).run(questions)
            finally:
                for number, process in enumerate(site.processes):
                    (folder / f"{number}.log").write_text(process.log)


class Chaos:
    def __init__(self, site, redis, wiki, seed):
        self.site, self.redis, self.wiki, self.seed = site, redis, wiki, seed
        self.follow_ups = []  # the tasks that correct an answer or change its page
        self.threads, self.faults = [], Counter()
        self.model_calls = Counter()
        self.open_threads = {}
        self.workers = []  # those to which nothing is being done
        self.listeners = {}
        self.unheard = set()  # the platforms whose listener is down
        self.worker_numbers = itertools.count()
        self.by_model = {}  # each worker asks for a model of its own name, which tells whose a request is
        self.running_checks = []  # each one's worker and question
        self.supported = set()  # the texts of which the verifier has supported every claim
        site.model.script, site.model.verifier = self.reply, self.check

    async def run(self, questions):
        await self.wiki.publish({f"q{n}": answer_to(f"q{n}") for n in range(questions) if _is_in_wiki(f"q{n}")})
        slack, discord, *self.workers = await asyncio.gather(
            *map(self.start, ["slack", "discord", *["worker"] * WORKERS])
        )
        self.listeners = {"slack": slack, "discord": discord}
        for first in range(0, questions, QUESTIONS_A_ROUND):
            numbers = range(first, min(first + QUESTIONS_A_ROUND, questions))
            async with asyncio.TaskGroup() as group:
                group.create_task(self.ask(numbers))
                await self.break_things(group, numbers)
        await self.settle()
        written = "\n".join(str(call) for platform in self.site.platforms.values() for call in platform.calls)
        judged = {thread: thread.judge(self.supported, written) for thread in self.threads}
        spoilt = [_described(thread) for thread, verdict in judged.items() if not verdict.is_tidy]
        return Report(sum(judged.values(), Verdict()), self.faults, spoilt)

    async def start(self, role):
        model = f"standin-{next(self.worker_numbers)}"
        self.by_model[model] = await self.site.start(role, OPENAI_MODEL=model)
        return self.by_model[model]

    def roll(self, question, purpose):
        """Returns chance, and luck from 0 to 1. Only the first two calls for each purpose can be unlucky."""
        self.model_calls[question, purpose] += 1
        count = self.model_calls[question, purpose]
        chance = random.Random(f"{self.seed} {question} {purpose} {count}")
        return chance, chance.random() if count <= 2 else 1

    def reply(self, asked):
        is_revision = asked.prompt.startswith(REVISE.partition("\n")[0])
        question = _question_of(asked.texts("assistant")[-1]) if is_revision else asked.question.split()[-1]
        chance, luck = self.roll(question, "revision" if is_revision else "answer")
        if luck < 0.05:
            self.faults["cut model streams"] += 1
            return Say(answer_to("broken")[:60], seconds=1.5, then="cut")
        if luck < 0.08:
            self.faults["model 429s"] += 1
            return Fail(429, retry_after=1)
        fate, is_extra = random.Random(f"{self.seed} {question}"), question.startswith("extra")
        is_sourced = fate.random() < SOURCED or is_extra or asked.question.startswith("Please help")
        is_wrong = fate.random() < WRONG or is_extra
        if _is_in_wiki(question):
            pages = re.findall(rf"\[(\d+)\] [^\n]*/{question}\.md\)", "".join(asked.results))
            if "cannot be reached" in "".join(asked.results):
                return "Sorry, the library is down."
            return answer_to(question, pages[0]) if pages else Use("search_library", query=question)
        if is_revision:
            return Say(answer_to(question, _manuals_number(asked)), seconds=chance.choice([0, 0.3]))
        if is_sourced and not asked.results:
            return Use("manual", text=answer_to(question))
        if luck < 0.3 and not asked.results:
            return Use("calculate", expression="6 * 7")
        write = wrong_answer_to if is_sourced and is_wrong else answer_to
        text = write(question, _manuals_number(asked) if is_sourced else None)
        return Say(text, chunks=8, seconds=chance.choice([0, 0.3, 1, 2.5]))

    async def check(self, asked):
        """The verifier. It is never mistaken, but it may be slow or fail."""
        [claim] = map(str.strip, asked.claims)
        chance, luck = self.roll(question := _question_of(claim), "check")
        self.faults["slow checks"] += (seconds := chance.choice([0, 0.1, 0.1, 0.3, 0.3, 2])) > 1
        self.running_checks.append(running := (self.by_model.get(asked.body["model"]), question))
        try:
            await asyncio.sleep(seconds)
        finally:
            self.running_checks.remove(running)
        if luck < 0.12:
            self.faults["failed checks"] += 1
            return chance.choice([Fail(400, "No."), Fail(500), Say("It all looks fine to me.")])
        cited = re.search(r"\[(\d+)\]", claim)
        if cited and news_on(question) in asked.sources[int(cited[1])]:
            return verdicts(("contradicted", int(cited[1]), news_on(question)))
        if cited and claim == wrong_answer_to(question, cited[1]):
            return verdicts(("contradicted", int(cited[1]), f"and so on, end of {question}"))
        self.supported.add(claim)
        return verdicts(("supported", int(cited[1]), f"and so on, end of {question}")) if cited else doubting()(asked)

    async def ask(self, numbers):
        chance = random.Random(f"{self.seed} questions {numbers}")
        for number in numbers:
            await asyncio.sleep(chance.expovariate(QUESTIONS_A_SECOND))
            name, slot = chance.choice([*self.site.platforms]), chance.randrange(OPEN_THREADS)
            other = OTHERS.get(number % 10)
            if name in self.unheard and (other or not self.has_room(name, slot)):
                self.faults["threads begun with no listener"] += 1
            if other:
                await (thread := other(self.site.platforms[name], f"person{number}")).ask(f"q{number}")
                self.threads.append(thread)
                if isinstance(thread, MarkedThread):
                    self.follow_ups.append(asyncio.create_task(thread.follow_up(self.wiki)))
                continue
            if not self.has_room(name, slot):
                self.open_threads[name, slot] = Thread(self.site.platforms[name], f"person{number}", f"room{slot}")
                self.threads.append(self.open_threads[name, slot])
            thread = self.open_threads[name, slot]
            sent = await thread.ask(f"q{number}")
            if chance.random() < 0.1:
                self.faults["repeated events"] += 1
                await thread.platform.redeliver(chance.choice([sent, *thread.sent]))

    def has_room(self, name, slot):
        return (name, slot) in self.open_threads and len(self.open_threads[name, slot].questions) < QUESTIONS_A_THREAD

    async def break_things(self, group, numbers):
        """Each kind of fault once, in any order and overlapping, while a round's questions are being asked."""
        chance = random.Random(f"{self.seed} faults {numbers}")
        deck = [self.kill_worker, self.freeze_worker, self.restart_redis, self.drain_worker, self.kill_listener]
        deck.append(self.kill_worker_in_mid_check)
        for fault in chance.sample(deck, len(deck)):
            await asyncio.sleep(len(numbers) / QUESTIONS_A_SECOND / len(deck) * chance.uniform(0.5, 1.3))
            group.create_task(fault(random.Random(chance.random())))
            for platform in self.site.platforms.values():
                status = chance.choice([429, 429, 500, 0])
                platform.fail(status, times=2, after_effect=status != 429 and chance.random() < 0.5)
                self.faults["platform 429s" if status == 429 else "platform 500s and dropped connections"] += 2

    async def kill_worker(self, _):
        await self.replace_worker(await self.pick_worker(), signal.SIGKILL)
        self.faults["workers killed"] += 1

    async def kill_worker_in_mid_check(self, chance):
        """Kill one that has a wrong answer on screen and waits for its check. If none comes, ask an extra question."""
        for _ in range(20):
            deadline = time.monotonic() + 3
            while time.monotonic() < deadline:
                for worker in self.workers:
                    if any(answer.is_wrong for answer in self.shown_and_being_checked(worker)):
                        self.workers.remove(worker)
                        await self.replace_worker(worker, signal.SIGKILL)
                        self.faults["workers killed between showing and checking"] += 1
                        return
                await asyncio.sleep(0.05)
            extra, platform = f"extra{len(self.threads)}", chance.choice([*self.site.platforms.values()])
            self.threads.append(thread := Thread(platform, extra, "room0"))
            await thread.ask(extra)
            self.faults["extra questions"] += 1

    def shown_and_being_checked(self, worker):
        """The answers on screen for whose verdicts this worker is waiting."""
        questions = {question for holder, question in self.running_checks if holder is worker}
        posts = [post for thread in self.threads if questions.intersection(thread.questions) for post in thread.posts]
        return [each for each in map(answer_in, posts) if each and each.question in questions and each.says(NOT_YET)]

    async def drain_worker(self, _):
        await self.replace_worker(await self.pick_worker(), signal.SIGTERM)
        self.faults["workers drained"] += 1

    async def replace_worker(self, worker, number):
        if number == signal.SIGKILL:  # nothing is awaited before the signal, so no verdict gets out in between
            self.faults["checks of shown answers cut off by a kill"] += len(self.shown_and_being_checked(worker))
        worker.signal(number)
        await worker.wait()
        self.workers.append(await self.revive("worker"))

    async def freeze_worker(self, chance):
        worker = await self.pick_worker()
        worker.signal(signal.SIGSTOP)
        await asyncio.sleep(LEASE_SECONDS * chance.uniform(1.2, 2.5))
        worker.signal(signal.SIGCONT)
        self.workers.append(worker)
        self.faults["workers frozen"] += 1

    async def pick_worker(self):
        """The one that has answered most, as it is the likeliest to be in mid-answer."""
        await until(lambda: self.workers, timeout=120)
        self.workers.sort(key=lambda worker: worker.log.count("Turn answered"))
        return self.workers.pop()

    async def restart_redis(self, chance):
        await asyncio.to_thread(chance.choice([self.redis.stop, self.redis.kill]))
        await asyncio.sleep(chance.choice([0, 0, 1, 7]))
        await asyncio.to_thread(self.redis.start)
        self.faults["Redis restarts"] += 1

    async def kill_listener(self, chance):
        """Follow-ups, new threads and support posts go on meanwhile, for catch-up to find."""
        self.unheard.add(name := chance.choice([*self.listeners]))
        self.listeners[name].signal(signal.SIGKILL)
        await asyncio.sleep(chance.choice([0, 2]))
        self.listeners[name] = await self.revive(name)
        self.unheard.remove(name)
        self.faults["listeners killed"] += 1

    async def revive(self, role):
        """As a process manager would: a process that finds Redis down at its start exits, and is started again."""
        for _ in range(20):
            with suppress(ChildProcessError):
                return await self.start(role)
        return await self.start(role)

    async def settle(self):
        """Wait for the answers, an empty inbox and the workers to leave, so that no double is still to come."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        async with open_storage(Settings(redis_url=self.redis.url)) as (_, inbox):
            while time.monotonic() < deadline and (
                not all(task.done() for task in self.follow_ups)
                or await inbox.waiting()
                or not all(map(Thread.is_answered, self.threads))
            ):
                await asyncio.sleep(0.25)
        for task in self.follow_ups:
            if not task.cancel():
                task.result()
        for process in self.site.processes:
            process.signal(signal.SIGTERM)
        await asyncio.gather(*(process.wait() for process in self.site.processes))


def _question_of(answer):
    return re.match(r"Answer to (\w+):", answer)[1]


def _is_in_wiki(question):
    return question.startswith("q") and OTHERS.get(int(question[-1])) is OutdatedThread


def _manuals_number(asked):
    return re.findall(r"\[(\d+)\] Manual", "".join(asked.texts("tool")))[-1]


def _described(thread):
    posts = [f"{post.text[:40]!r} … {post.text[40:][-80:]!r} {post.buttons}" for post in thread.posts]
    return "\n  ".join([f"{type(thread.platform).__name__} {thread.sent[0].thread} {thread.questions}", *posts])
