"""The run: use the old release, follow the steps in CHANGELOG.md, restore the backup, and go back."""

import asyncio
import json
import re
import signal

from tests.upgrade.access import NARROWED, Surveys, listed, unexpected, widened
from tests.upgrade.history import History
from tests.upgrade.installation import Stuck
from tests.upgrade.model import DOCUMENTS, TAG

NO_CHANNELS_FILE = {"FOOTNOTE_CHANNELS_FILE": ""}


class Report:
    """Prints each check as it is made, and counts those that fail."""

    def __init__(self):
        self.checks = self.failures = 0

    def heading(self, text):
        print(f"\n{text}", flush=True)

    def expect(self, what, faults):
        self.checks, self.failures = self.checks + 1, self.failures + bool(faults)
        print(f"  {'FAILED' if faults else 'ok':6}  {what}", *faults, sep="\n          ", flush=True)


class Upgrade:
    def __init__(self, installation, old, new, report):
        self.site, self.old, self.new, self.report = installation, old, new, report
        self.histories = [History(chat, report) for chat in installation.chats]
        self.surveys = Surveys(installation)

    async def run(self):
        for heading, stage in {
            "Using the old release": self.use_old_release,
            "Upgrading, with the channels file forgotten on the first command": self.upgrade,
            "Syncing and starting again, without the channels file": self.start_without_channels_file,
            "Going back to the old release": self.go_back,
            "Restoring the old release's backup into an empty store": self.restore_backup,
        }.items():
            self.report.heading(heading)
            try:
                await stage()
            except Stuck as error:
                self.report.expect("the stage runs to its end", [str(error)])
                return
        site = self.site
        faults = [*site.provider.refusals, *(each for chat in site.chats for each in chat.standin.violations)]
        self.report.expect("no stand-in got a malformed request", faults)

    async def _on_both(self, step, *arguments):
        """Take one step of `History` on Slack, and then on Discord."""
        for history in self.histories:
            await step(history, *arguments)

    async def use_old_release(self):
        site = self.site
        site.release = self.old
        site.reinstall_slack_app()
        for name in DOCUMENTS:
            await site.command("library", "add", name)
        listener, worker = await asyncio.gather(site.start("slack", "discord"), site.start("worker"))
        await self._on_both(History.make)
        self.before = await self.surveys.take() | await self.surveys.in_terminal()
        for place, texts in self.before.items():
            print(f"  {place}: {listed(texts)}")
        readers = [place for place, texts in self.before.items() if "salaries" in texts]
        is_restricted = readers and all("#payroll" in place for place in readers)
        self.report.expect("only #payroll reads the restricted collection", [] if is_restricted else [repr(readers)])
        await self._stop_old_release(listener, worker)

    async def _stop_old_release(self, listener, worker):
        """Step 1, with work in every state: one worker hands its turns back, and the other is killed."""
        site = self.site
        await self._on_both(History.begin_slow_answer, "a question that was running at the stop")
        second = await site.start("worker")
        await self._on_both(History.schedule)
        worker.signal(signal.SIGTERM)
        await self._on_both(History.begin_slow_answer, "a question that a kill cut off")
        await site.stop(second, signal.SIGKILL)
        await self._on_both(History.leave_waiting)
        await worker.wait()
        await site.stop(listener)
        await self._on_both(History.ask_while_stopped)
        site.script.finishes.set()
        self.figures = await self._figures()

    async def _figures(self):
        """What the operator's commands say of questions, ratings and support posts."""
        stats = json.loads(await self.site.command("stats", "--json"))
        figures = {name: stats[name] for name in ("questions", "up", "down", "tokens")}
        return figures | {name: sorted(TAG.findall(await self.site.command(name))) for name in ("feedback", "gaps")}

    async def _check_figures(self):
        now = await self._figures()
        is_same = now == self.figures and all(now.values())
        self.report.expect("`stats`, `feedback` and `gaps` are the same", [] if is_same else [f"{self.figures} {now}"])

    async def _check_access(self, after, narrowed=NARROWED):
        self.report.expect(f"none of {len(after)} places reads more than before", widened(self.before, after))
        self.report.expect("each place reads what it should", unexpected(self.before, after, narrowed))

    async def _start_new_release(self):
        """The steps after `doctor`: audiences, home servers, and the start."""
        site = self.site
        await site.command("library", "add", "faq", "--audience", "public")
        bot = await site.start()
        await site.command("servers", "remove", site.discord.other_server)
        return bot

    async def upgrade(self):
        """Steps 2 to 8. The new release is installed already, over a copy of the old one."""
        site = self.site
        self.exported = await site.command("export", "footnote.backup")
        site.store.copy_library()
        site.release = self.new
        site.reinstall_slack_app()
        await site.command("doctor", may_fail=True, **NO_CHANNELS_FILE)
        doctor = await site.command("doctor", may_fail=True)
        failed = re.findall(r"(?m)^FAIL +(.+?):", doctor)
        is_right = failed == ["Support"] and "Searched only in" in doctor
        self.report.expect("`doctor` shows the restriction, and asks for an audience", [] if is_right else [doctor])
        await self._check_figures()
        bot = await self._start_new_release()
        await self._on_both(History.check_old_answers)
        await self._check_access(await self.surveys.take() | await self.surveys.in_terminal())
        await self._on_both(History.try_new_features)
        await self._on_both(History.wait_for_what_was_left)
        await self._on_both(History.check_records)
        await site.stop(bot)

    async def start_without_channels_file(self):
        site = self.site
        await site.command("library", "sync", **NO_CHANNELS_FILE)
        bot = await site.start(**NO_CHANNELS_FILE)
        await self._on_both(History.check_records)
        await self._check_access(await self.surveys.take() | await self.surveys.in_terminal(**NO_CHANNELS_FILE))
        await site.stop(bot)
        await self._on_both(History.check_what_was_left)  # only now, so that a restart has had its chance to repeat it

    async def go_back(self):
        site = self.site
        site.release = self.old
        site.store.put_library_back()
        bot = await site.start()
        await self._on_both(History.check_records)
        await self._check_access(await self.surveys.take(), narrowed={})
        await site.stop(bot)

    async def restore_backup(self):
        site = self.site
        site.release = self.new
        site.store.env |= site.store.empty_store()
        imported = await site.command("import", "footnote.backup")
        is_whole = re.findall(r"\d+", imported) == re.findall(r"\d+", self.exported)
        self.report.expect(
            "every record and waiting message is imported", [] if is_whole else [self.exported, imported]
        )
        await self._check_figures()
        bot = await self._start_new_release()
        await self._on_both(History.check_records)
        await self._check_access(await self.surveys.take())
        await site.stop(bot)
