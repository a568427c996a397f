"""Every command. The grammar, `help`, what buttons do and Discord's slash commands all come from this table."""

import math
from collections.abc import Collection

from agent_core.features.research import command as research
from agent_core.features.schedules import commands as briefing
from agent_core.features.support import commands as helpdesk
from agent_core.runtime.command_parser import CommandSpec, Invocation, Slash, Who, say
from agent_core.runtime.commands import answer, personal, servers, thread
from agent_core.runtime.commands import remove_answer as removal
from agent_core.runtime.commands import stats as statistics
from agent_core.runtime.commands import stop_and_approve as running
from agent_core.runtime.records import DAY
from agent_core.runtime.records.progress import Outcome

_NUMBER = r"(?:number |no\.? |#)?\d{1,3}"
_THANKS = r"(?:,? ?(?:thanks?(?: you)?|thx|ty)[,!.]? ?)?"
# After "remember", these begin a question or name something else: "remember me checkbox", "Remember the Titans cast".
_NO_LESSON = (
    r"(?:when|how|what|who|where|why|if|whether|(?:the|that) time|me(?! as\b| to\b))\b"
    r"|(?-i:the [A-Z])(?!.* (?:is|are|has|have|means)\b)"
    r"|.*[.!;] (?:what|who|where|why|how|tell me|explain|find|write|summari[sz]e)\b"
)
# These ask how to set something elsewhere: "set timezone in Django", "set home page to Google", "set unit price to 5".
_NO_PREFERENCE = (
    r"home (?:in|on|page|screen|dir|directory|folder|button|path|tab|assistant|network|wi-?fi|office)\b"
    r"|unit (?!to\b|metric|imperial)[a-z]{2}"
    r"|(?:units?|time ?zone)\b.* (?:in|on|for(?! me\b)|of(?! man\b)|with|using|via|from) "
)
# By the tool that each needs.
ABILITIES = {
    "read_file": "Attach a PDF, document, slides or a spreadsheet to ask about it.",
    "query_table": "I can total, chart and export a table's rows.",
    "search_library": "I search the team's library of documents.",
    "search_messages": "Ask what was said or decided in other channels.",
    "read_channel": "Say “catch me up” for a recap.",
    "investigate": "",
}
_TOPICS = {"thread": "In a thread", "schedules": "On a schedule", "you": "About you"}


def help_text(abilities: Collection[str] = ABILITIES) -> str:
    able = " ".join(filter(None, (sentence for tool, sentence in ABILITIES.items() if tool in abilities)))
    lines = [entry.help for entry in COMMANDS if entry.help and entry.needs in ("", *abilities)]
    parts = [f"Ask me anything, then follow up in the thread. I look things up and show my sources. {able}".strip()]
    for topic, heading in _TOPICS.items():
        parts.append(f"**{heading}**\n" + "\n".join(f"- {words}" for about, words in lines if about == topic))
    return "\n\n".join(parts)


async def _help(invocation: Invocation, argument: str) -> Outcome | None:
    settings = invocation.settings
    policy = f" Privacy policy: {settings.privacy_url}" if settings.privacy_url else ""
    kept = f"I keep questions and answers for {settings.retention_days} days."
    return say(f"{help_text(await invocation.abilities())}\n\n{kept}{policy}")


COMMANDS = (
    CommandSpec("greet", "", thread.greet),
    CommandSpec("help", "help|commands", _help, slash=Slash("See what Footnote can do", private=True)),
    CommandSpec(
        "research", "(?:deep[ -])?research:?", research.ask_for_topic, askable=False, needs="investigate",
        help=("thread", "`research heat pumps in old houses`: look into it in depth, and attach a report"),
        slash=Slash("Research a topic in depth, and get a report", ("topic", "What you want researched")),
    ),
    CommandSpec(
        "why", "why", answer.why, askable=False,
        help=("thread", "`why`: how I reached the last answer, and what each source says"),
        slash=Slash("See the steps and passages behind the last answer", private=True),
    ),
    CommandSpec("rate", "", buttons={"good": answer.press, "bad": answer.press, "retry": answer.press}),
    CommandSpec("private", "", buttons={"private": answer.ask_privately}),
    CommandSpec(
        "server", r"approve (?:this |the )?server(?: (\d{1,20}))?", servers.approve, askable=False, who=Who.ANYONE,
        buttons={"server": servers.press},
    ),
    CommandSpec(
        "trace", "traces?(?:[ :=-]+(on|off))?", thread.trace, askable=False,
        help=("thread", "`trace on`, `trace off`: show my steps with each answer"),
        slash=Slash("Show or hide the steps behind answers in this thread", ("set", "On or off", "on", "off")),
    ),
    CommandSpec(
        "stop", "stop", at_once=running.stop, idle="Nothing is running.", buttons={"stop": running.press_stop},
        help=("thread", "`stop`: end the answer that I am writing"),
        slash=Slash("Stop the answer that is being written"),
    ),
    CommandSpec(
        "approve", "approved?", at_once=running.approve, idle="Nothing awaits approval.", askable=False,
        buttons={"approve": running.press_verdict},
    ),
    CommandSpec(
        "deny", "deny|denied|decline", at_once=running.deny, idle="Nothing awaits approval.", askable=False,
        buttons={"deny": running.press_verdict},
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
        "remove", "(?:remove|delete)(?: the| that| this| your)?(?: last)? answer", removal.remove, askable=False,
        help=("thread", "`remove answer`, or a 🗑️ on it: delete an answer"),
    ),
    CommandSpec(
        "solved",
        f"{_THANKS}(?:(?:it['’]?s |it is |problem )?(?:re)?solved|(?:that|it) (?:worked|(?:solved|fixed) it)){_THANKS}",
        helpdesk.solved, askable=False, buttons={"solved": helpdesk.press},
    ),
    CommandSpec(
        "person",
        "(?:.{1,80}[,.!] )?(?:(?:I )?(?:need|want)|(?:(?:can I|I (?:want|need) to) )?(?:talk|speak) to) "
        "a (?:real )?(?:person|human)",
        helpdesk.person, buttons={"person": helpdesk.press},
    ),
    CommandSpec("gaps", "gaps", helpdesk.gaps, askable=False),
    CommandSpec(
        "stats", "(?:stats|statistics)(?: (chart|graph|costs?))?", statistics.stats, askable=False,
        help=("you", "`stats`: ratings and costs"),
        slash=Slash("See how Footnote's answers are rated here", private=True),
    ),
    CommandSpec(
        "remember", f"remember(?:(?:: ?|,? (?!{_NO_LESSON}))(.+))?",
        personal.remember, askable=False, follows_edits=math.inf,
        help=("you", "`remember I want short answers`, `lessons`, `forget 2`"),
        slash=Slash("Teach Footnote a lesson about you", ("lesson", "Such as: I prefer short answers"), private=True),
    ),
    CommandSpec(
        "keep", "keep(?: it| that)?(?: ([0-9a-f]{12}))?", personal.keep, askable=False,
        buttons={"keep": personal.press},
    ),
    CommandSpec(
        "lessons", "(?:my |list )?lessons", personal.lessons,
        slash=Slash("See what Footnote has learned about you", private=True),
    ),
    CommandSpec(
        "forget", f"forget(?: (?:lesson )?({_NUMBER}(?: for everyone)?))?", personal.forget, askable=False,
        slash=Slash("Remove a lesson, or all about you", ("what", "A lesson's number, or: me"), private=True),
    ),
    CommandSpec(
        "set", rf"set (?:my )?(?!{_NO_PREFERENCE})((?:home|units?|time ?zone|cold|hot|cloudy|windy)\b.{{0,80}})",
        personal.set_preference, askable=False, follows_edits=math.inf,
        help=("you", "`set home Oslo`, `set units imperial`, `set timezone Europe/Oslo`, `preferences`"),
    ),
    CommandSpec(
        "preferences", "(?:my )?(?:preferences|thresholds)", personal.preferences,
        buttons={"home": personal.open_home},
    ),
    CommandSpec(
        "brief", briefing.BRIEF_WORDS, briefing.request, follows_edits=DAY,
        help=("schedules", "`brief me on the weather at 7:30 on weekdays`, or the same for this channel"),
    ),
    CommandSpec(
        "remind", briefing.REMIND_WORDS, briefing.request, follows_edits=DAY,
        help=("schedules", "`remind me to call Sam tomorrow at 3`, `remind us in 2 hours`"),
    ),
    CommandSpec(
        "briefings", briefing.LIST_WORDS, briefing.briefings,
        help=("schedules", "`briefings` lists both, and `cancel 1` ends one"),
        slash=Slash("See your briefings and reminders", private=True),
    ),
    CommandSpec("cancel", briefing.CANCEL_WORDS, briefing.cancel, askable=False),
    CommandSpec(
        "forget me", "forget (?:me|(?:everything|all) about me)|(?:delete|erase) (?:all )?my data", personal.forget_me,
        help=("you", "`forget me`: erase all that I keep about you"), who=Who.ANYONE,
    ),
    CommandSpec(
        "confirm", "confirm|(?:confirm|yes),? forget me", personal.confirm_erasure, askable=False,
        buttons={"erase": personal.press}, who=Who.ANYONE,
    ),
)  # fmt: skip
