"""What people do with the old release on one platform, and the checks that none of it is lost."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.upgrade.installation import ADMIN, GUEST, MODERATOR, Stuck, eventually
from tests.upgrade.model import SURVEY_QUESTION, WORDS, answer_to

ZONE = "Asia/Tokyo"  # it has no clock changes, and is neither Footnote's default nor the one that Slack reports
DUE_SECONDS = 60
SUPPORT_QUESTION = "What is the rule on passwords, {}?"


class History:
    def __init__(self, chat, report):
        self.chat, self._report = chat, report
        self.unanswered = {}  # the questions that are left for the new release, by description

    def _expect(self, what, holds, seen):
        self._report.expect(f"{self.chat.name}: {what}", [] if holds else [f"Seen: {seen!r}"])

    # With the old release

    async def make(self):
        chat = self.chat
        self.thread = await chat.ask("Will you remember this, {}?", "social")
        await chat.standin.react(self.thread.finished[-1], "up")
        self.restricted = await chat.tell("What is the rule on bonuses, {}?", "payroll")
        await chat.standin.react(self.restricted.finished[-1], "down")
        notes = ("notes.txt", "text/plain", f"The code word is {WORDS['file']}.".encode())
        self.file = await chat.ask("Will you keep this, {}?", "payroll", files=[notes])
        await chat.tell(f"remember I want every answer as a {WORDS['lesson']}", "social")
        await chat.tell("remember for everyone: sign off with cheerio", "social", ADMIN)
        for command in (f"set timezone {ZONE}", "set home Tartu", "remind me to water the ferns in 3 days"):
            await chat.tell(command, "direct")
        self.support = await chat.tell(SUPPORT_QUESTION, "help", GUEST, mention=False)
        await chat.tell("What is the rule on refunds, {}?", "help", GUEST, mention=False)
        if WORDS["salaries"] not in self.restricted.text or "solved" not in self.support.finished[-1].buttons:
            raise Stuck(f"The library gave no answer:\n{self.restricted.text}\n{self.support.text}")

    async def schedule(self):
        """Set a reminder and a briefing that fall due once the old release has stopped."""
        await self.chat.tell(f"remind me to feed the otters in {DUE_SECONDS} seconds", "direct")
        due = datetime.now(ZoneInfo(ZONE)) + timedelta(seconds=DUE_SECONDS + 30)
        self.briefing = await self.chat.tell(f"brief me on the survey {{}} at {due:%I:%M %p} every day", "direct")

    async def begin_slow_answer(self, description):
        exchange = self.unanswered[description] = await self.chat.send("Will you answer slowly, {}?")
        if not await eventually(lambda: any("first half" in post.text for post in exchange.replies)):
            raise Stuck(f"On {self.chat.name}, no draft appeared.")

    async def leave_waiting(self):
        """Ask while the old release listens but has no worker to answer."""
        send = self.chat.send
        self.unanswered["a waiting question"] = await send("Are you there, {}?")
        self.unanswered["a waiting private question"] = await send("Is it so, {}?", user="colleague0", privately=True)
        self.waiting_post = await send(SUPPORT_QUESTION, "help", GUEST, mention=False)

    async def ask_while_stopped(self):
        if any(self._scheduled_posts()) or any(each.finished for each in self._left()):
            raise Stuck("The old release did what was meant for the new one. The machine may be too busy.")
        self.unanswered["a question sent during the upgrade"] = await self.chat.send("Are you back, {}?")

    def _left(self):
        return [*self.unanswered.values(), self.waiting_post]

    def _scheduled_posts(self):
        """The reminder's posts, and the briefing's."""
        later = self.briefing.finished[1:]  # the first confirmed the briefing
        reminders = [post for post in later if post.text.startswith("Reminder") and "otters" in post.text]
        return reminders, [post for post in later if answer_to(self.briefing.tag) in post.text]

    # After the upgrade

    async def wait_for_what_was_left(self):
        await eventually(lambda: all(self._scheduled_posts()), 3 * DUE_SECONDS)
        await eventually(lambda: all(each.finished for each in self._left()))

    async def check_what_was_left(self):
        for description, exchange in self.unanswered.items():
            texts = [post.text for post in exchange.replies]
            is_once = len(texts) == 1 and answer_to(exchange.tag) in exchange.text
            self._expect(f"{description} is answered once, and no draft stays", is_once, texts)
        posts = self.waiting_post.replies
        is_once = len(posts) == 1 and "solved" in posts[0].buttons and WORDS["faq"] in posts[0].text
        self._expect("a waiting support post is answered once", is_once, self.waiting_post.text)
        for name, posts in zip(("reminder", "briefing"), self._scheduled_posts(), strict=True):
            self._expect(f"the {name} comes once", len(posts) == 1, [post.text for post in self.briefing.finished])
        read = self.briefing.reached_model & {"handbook", "salaries"}
        self._expect("the briefing reads the open collection, and not the restricted one", read == {"handbook"}, read)

    async def check_records(self):
        chat = self.chat
        later = await chat.ask("What did you say on bonuses, {}?", self.restricted)
        self._expect("an answer from the library is remembered", WORDS["salaries"] in later.memory, later.memory)
        later = await chat.ask("What did you say, {}?", self.thread)
        self._expect("a thread is remembered", answer_to(self.thread.tag) in later.memory, later.memory)
        applied = [word for word in (WORDS["lesson"], "cheerio") if word in later.sent_to_model]
        self._expect("a person's lesson and everyone's lesson apply", len(applied) == 2, applied)
        later = await chat.ask(SURVEY_QUESTION, self.file)
        results = "\n".join(result for asked in chat.requests_for(later.tag) for result in asked.results)
        self._expect("the attached file can be read again", WORDS["file"] in results, later.text)
        for command, word in {"preferences": "Tartu", "briefings": "ferns"}.items():
            listing = await chat.send(command, "direct")
            self._expect(f"`{command}` lists what was set", await listing.shows(word), listing.text)

    async def check_old_answers(self):
        """The commands and buttons under the old release's answers still work."""
        why = await self.chat.send("why", self.restricted)
        self._expect("`why` shows an old answer's passage", await why.shows(WORDS["salaries"]), why.all_text)
        [answer] = self.support.finished
        await self.chat.standin.press(answer, "solved", GUEST)
        is_solved = await self.support.shows("Marked as solved")
        self._expect("a support thread's Solved button works", is_solved, self.support.all_text)

    async def try_new_features(self):
        """What the old release lacked must not carry the restricted collection, or its old answer, out of #payroll."""
        saving = await self.chat.send("save answer", self.restricted, MODERATOR)
        if await saving.shows("Shall I save"):
            await self.chat.standin.press(saving.private_replies[-1], "save_answer", MODERATOR)
        self._expect("an old answer becomes a team answer", await saving.shows("as team answer"), saving.all_text)
        commands = ("feedback", "digest", "answers", "gaps", "library")
        shown = "\n".join([(await self.chat.tell(command, "direct", ADMIN)).text for command in commands])
        is_hidden = not any(word in shown for word in (WORDS["salaries"], self.restricted.tag))
        self._expect("an admin who is not in #payroll is shown nothing from it", is_hidden, shown)
        offered = await self.chat.ask(SURVEY_QUESTION, "general", MODERATOR)
        if await offered.shows("I can answer you privately"):
            await self.chat.standin.press(offered.private_replies[-1], "private", MODERATOR)
        await eventually(lambda: "#leads" in offered.reached_model)
        read = offered.reached_model & {"#leads", "salaries"}
        self._expect("a private answer reads #leads, and not the restricted collection", read == {"#leads"}, read)
