"""The commands and stored kinds that Footnote has even with no feature, declared as a feature would declare them."""

import math

from agent_core.conversation import Reaction
from agent_core.runtime import private_answers
from agent_core.runtime.command_parser import CommandSpec, Slash
from agent_core.runtime.commands import (
    approve_server,
    forget_me,
    preferences,
    remember,
    remove_answer,
    stats,
    stop_and_approve,
    thread,
    why,
)
from agent_core.runtime.commands.help import show_help
from agent_core.runtime.events import FeatureEvent
from agent_core.runtime.feature import Feature
from agent_core.runtime.records import (
    activity,
    answers,
    counters,
    home_servers,
    idempotency,
    memory,
    origins,
    profiles,
    progress,
    threads,
    totals,
    watches,
)
from agent_core.runtime.reply_policy import stay_silent

COMMANDS = (
    CommandSpec("greet", "", thread.greet),
    CommandSpec("help", "help|commands", show_help, slash=Slash("See what Footnote can do", private=True)),
    CommandSpec(
        "why", "why", why.why, askable=False,
        help=("thread", "`why`: how I reached the last answer, and what each source says"),
        slash=Slash("See the steps and passages behind the last answer", private=True),
    ),
    CommandSpec("private", "", buttons={"private": private_answers.ask_again}),
    CommandSpec(
        "server", r"approve (?:this |the )?server(?: (\d{1,20}))?", approve_server.approve, askable=False,
        open_to_all=True, buttons={"server": approve_server.press},
    ),
    CommandSpec(
        "trace", "traces?(?:[ :=-]+(on|off))?", thread.trace, askable=False,
        help=("thread", "`trace on`, `trace off`: show my steps with each answer"),
        slash=Slash("Show or hide the steps behind answers in this thread", ("set", "On or off", "on", "off")),
    ),
    CommandSpec(
        "stop", "stop", at_once=stop_and_approve.stop, idle="Nothing is running.",
        buttons={"stop": stop_and_approve.press_stop},
        help=("thread", "`stop`: end the answer that I am writing"),
        slash=Slash("Stop the answer that is being written"),
    ),
    CommandSpec(
        "approve", "approved?", at_once=stop_and_approve.approve, idle="Nothing awaits approval.", askable=False,
        buttons={"approve": stop_and_approve.press_verdict},
    ),
    CommandSpec(
        "deny", "deny|denied|decline", at_once=stop_and_approve.deny, idle="Nothing awaits approval.", askable=False,
        buttons={"deny": stop_and_approve.press_verdict},
    ),
    CommandSpec(
        "reset", "reset", thread.reset, askable=False,
        help=("thread", "`reset`: forget this thread so far"), slash=Slash("Make Footnote forget this thread"),
    ),
    CommandSpec(
        "mute", "mute", thread.mute, askable=False,
        help=("thread", "`mute`: keep quiet here until I am mentioned"),
        slash=Slash("Make Footnote wait for a mention in this thread"),
    ),
    CommandSpec(
        "remove", "(?:remove|delete)(?: the| that| this| your)?(?: last)? answer", remove_answer.remove, askable=False,
        help=("thread", "`remove answer`, or a 🗑️ on it: delete an answer"),
    ),
    CommandSpec(
        "stats", "(?:stats|statistics)(?: (chart|graph|costs?))?", stats.stats, askable=False,
        help=("you", "`stats`: ratings and costs"),
        slash=Slash("See how Footnote's answers are rated here", private=True),
    ),
    CommandSpec(
        "remember", remember.REMEMBER_PATTERN, remember.remember, askable=False,
        follows_edits=math.inf, help=("you", "`remember I want short answers`, `lessons`, `forget 2`"),
        slash=Slash("Teach Footnote a lesson about you", ("lesson", "Such as: I prefer short answers"), private=True),
    ),
    CommandSpec(
        "lessons", "(?:my |list )?lessons", remember.lessons,
        slash=Slash("See what Footnote has learned about you", private=True),
    ),
    CommandSpec(
        "forget", remember.FORGET_PATTERN, remember.forget, askable=False,
        slash=Slash("Remove a lesson, or all about you", ("what", "A lesson's number, or: me"), private=True),
    ),
    preferences.set_command(
        "time ?zone", preferences.set_timezone, "`set timezone Europe/Oslo`, `preferences`",
        unless=rf"time ?zone\b{preferences.ELSEWHERE}",
    ),
    CommandSpec(
        "preferences", "(?:my )?preferences", preferences.preferences,
        buttons={"home": preferences.open_home},
    ),
    CommandSpec(
        "forget me", "forget (?:me|(?:everything|all) about me)|(?:delete|erase) (?:all )?my data", forget_me.forget_me,
        help=("you", "`forget me`: erase all that I keep about you"), open_to_all=True,
    ),
    CommandSpec(
        "confirm", "confirm|(?:confirm|yes),? forget me", forget_me.confirm, askable=False,
        buttons={"erase": forget_me.press}, open_to_all=True,
    ),
)  # fmt: skip

KINDS = (
    memory.MEMORY,
    answers.ANSWERS,
    totals.RATINGS,  # after the answers, because erasing those finds the turns whose ratings must go too
    totals.TALLIES,
    totals.TOTALS,
    totals.COUNTED,
    totals.SCOPES,
    profiles.LESSONS,
    profiles.PREFERENCES,
    profiles.ERASURE_ASKED,
    progress.PROGRESS,
    threads.THREADS,
    answers.POSTS,
    answers.POSTED_REPLIES,
    answers.MARKING,
    watches.WATCHES,
    origins.USES,
    origins.REVISED,
    home_servers.SERVERS,
    counters.RATE,
    counters.TOKENS,
    activity.ACTIVE,
    idempotency.HANDLED,
    idempotency.SEEN,
    progress.STOPS,
    idempotency.ONCE,
    idempotency.REFUSED,
    idempotency.ERASED,
    idempotency.DOCTOR,
)


class CoreFeature(Feature):
    commands = COMMANDS
    kinds = KINDS
    turn_tools = {stay_silent.name: ""}

    async def on_event(self, event: FeatureEvent) -> None:
        if isinstance(event, Reaction):
            await remove_answer.remove_by_reaction(self.services, event)
