"""Each person's home, units and comfort thresholds: reading them, the `set` command, and "I was freezing"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from agent_core.conversation import Message
from agent_core.conversation.codec import decode, encode
from agent_core.features.weather.comfort import (
    SCALES,
    Comfort,
    Conditions,
    Preferences,
    Threshold,
    amount,
    bounds,
    describe_threshold,
    feelings_in,
    nudge,
    read_amount,
)
from agent_core.runtime.command_parser import CommandSpec, say
from agent_core.runtime.commands.preferences import ELSEWHERE, set_command
from agent_core.runtime.commands.preferences import preferences as show_preferences
from agent_core.runtime.commands.remember import remember
from agent_core.runtime.lessons import IMPERIAL, METRIC, NEGATION, Lesson, home_in
from agent_core.runtime.records import DAY, Kind, Records
from agent_core.runtime.records.kinds import erase_own
from agent_core.runtime.records.profiles import PREFERENCES, Profile
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.turn import Turn
from agent_core.text.clauses import normalised

# These ask how to set something elsewhere: "set home page to Google", "set unit price to 5".
_NO_PREFERENCE = (
    r"home (?:in|on|page|screen|dir|directory|folder|button|path|tab|assistant|network|wi-?fi|office)\b"
    r"|unit (?!to\b|metric|imperial)[a-z]{2}"
    rf"|units?\b{ELSEWHERE}"
)


@dataclass(frozen=True, slots=True)
class Advice:
    """The weather that a person was last told about, and the keys of the threads where that was."""

    threads: tuple[str, ...]
    conditions: Conditions


ADVICE = Kind("pending:{}:advice", Advice, 2 * DAY, "The weather that you were last told about", erase_own)


def preferences_in(profile: Profile) -> Preferences:
    """Return a person's weather preferences.

    Home and units are read from their lessons, so it makes no difference whether they were stated in passing or with
    `set`, and `forget` removes them.
    """
    lessons = profile.shared_lessons + profile.lessons
    comfort = decode(Comfort, profile.chosen["comfort"]) if "comfort" in profile.chosen else Comfort()
    return Preferences(home_in(lessons), units_in(lessons) or "metric", comfort)


def units_in(lessons: Sequence[Lesson]) -> Literal["metric", "imperial"] | None:
    """Return the units that the latest lesson on units asks for. "Not metric" counts as imperial, and vice versa."""
    for lesson in reversed(lessons):
        text = normalised(lesson.text)
        if found := re.search(rf"(?<!\w)(?:({IMPERIAL})|{METRIC})\b", text):
            negated = bool(re.search(rf"\b(?:{NEGATION})\b", text[: found.start()]))
            return "imperial" if bool(found[1]) != negated else "metric"
    return None


async def learn_comfort(records: Records, message: Message, preferences: Preferences) -> str:
    """Adjust the thresholds for a remark such as "I was freezing", and return a note on the change, or "".

    The remark is compared with the weather that the person was last told about, which is used only once.
    """
    if not (feelings := feelings_in(message.text)):
        return ""
    given = records.of(ADVICE, message.person)
    if not (advice := await given.get("text")) or not (message.direct or message.thread.key in advice.threads):
        return ""
    comfort = preferences.comfort
    for name, felt in feelings.items():
        comfort = nudge(comfort, name, felt, advice.conditions)
    if not (moved := [name for name in feelings if getattr(comfort, name) != getattr(preferences.comfort, name)]):
        return ""
    await given.delete()
    await _save_comfort(records, message.person, comfort)
    described = " and ".join(describe_threshold(comfort, name, preferences.units) for name in moved)
    return f"Noted: for you it is now {described}."


async def _set(turn: Turn, name: str, value: str) -> Outcome | None:
    if name in SCALES:
        return await _set_threshold(turn, name, value)
    if name == "home":
        return await remember(turn, f"lives in {value}") if value else say("Where? For example: `set home Oslo`.")
    units = units_in([Lesson("prefers " + {"c": "metric", "f": "imperial"}.get(value.lower(), value), 0)])
    return await remember(turn, f"prefers {units} units") if units else say("Say `metric` or `imperial` too.")


async def _set_threshold(turn: Turn, name: Threshold, text: str) -> Outcome | None:
    preferences = preferences_in(await turn.profile())
    units = preferences.units
    value, (low, high) = read_amount(name, text, units), bounds(preferences.comfort, name)
    if value is None and re.match(r"[a-z]+ [a-z]", text, re.I):  # "set hot water to 60" is not for us
        return None
    if value is None or not low <= value <= high:
        low_text, high_text = (amount(name, limit, units) for limit in (low, high))
        return say(f"Give `set {name}` an amount from {low_text} to {high_text}.")
    changed = replace(preferences.comfort, **{name: value})
    await _save_comfort(turn.records, turn.message.person, changed)
    return say(f"Noted: {describe_threshold(changed, name, units)}.")


async def _save_comfort(records: Records, person: str, comfort: Comfort) -> None:
    await records.of(PREFERENCES, person).put({"comfort": encode(comfort)})


SET = set_command(
    "home|units?|cold|hot|cloudy|windy", _set, "`set home Oslo`, `set units imperial`", unless=_NO_PREFERENCE
)
THRESHOLDS = CommandSpec("thresholds", "(?:my )?thresholds", show_preferences, askable=False)
