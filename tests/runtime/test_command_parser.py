import random

import pytest
from markdown_it import MarkdownIt

from agent_core.conversation import Author, Message, ThreadId, TurnKind
from agent_core.runtime.command_parser import parse_command
from agent_core.text.markdown import literal
from agent_core.wiring import load_features

SPECS = load_features().commands
COMMANDS = {
    "help": ("help", ""),
    "/reset": ("reset", ""),
    "`why`": ("why", ""),
    "please stop!": ("stop", ""),
    "trace on": ("trace", "on"),
    "trace: off.": ("trace", "off"),
    "forget me": ("forget me", ""),
    "forget lesson #2": ("forget", "#2"),
    "remember: i like tea": ("remember", "i like tea"),
    "set my home to paris, tx": ("set", "home to paris, tx"),
    "cancel briefing 2": ("cancel", "2"),
    "remember: when it rains, say so": ("remember", "when it rains, say so"),
    "delete my data": ("forget me", ""),
    "pls stop briefings": ("cancel", "briefings"),
    "cancel the rent reminder": ("cancel", "the rent reminder"),
    "can you cancel reminder 2?": ("cancel", "2"),
    "my lessons?": ("lessons", ""),
    "remember the office is in oslo": ("remember", "the office is in oslo"),
    "set home stoke on trent": ("set", "home stoke on trent"),
    "set timezone isle of man": ("set", "timezone isle of man"),
    "unmute": ("greet", ""),
    "": ("greet", ""),
}


def parse(text):
    return parse_command(Message("1", ThreadId("test", "", ""), Author("ann"), text, 0), SPECS)


@pytest.mark.parametrize("text", COMMANDS)
def test_commands_are_read_in_any_case_and_spacing(text):
    chance = random.Random(text)
    for _ in range(20):
        typed = "".join(
            chance.choice([" ", "  ", "\n", "\xa0"]) if c == " " else chance.choice([c, c.upper()]) for c in f" {text} "
        )
        command = parse(typed)
        assert (command.name, command.argument.lower()) == COMMANDS[text]


@pytest.mark.parametrize(
    "text",
    [
        "why is the sky blue?",
        "why?",
        "help me plan a trip",
        "remember when Pluto was a planet?",
        "Remember when Pluto was a planet",
        "remember the Alamo?",
        "stop signs in Japan",
        "reset my router how",
        "trace the history of jazz",
        "forget me not flowers",
        "lessons from Apollo 13",
        "set theory basics",
        "stats on Messi",
        "mute swans",
        "yes",
        "Remember that paper on CRISPR? Who wrote it",
        "Remember the Titans cast",
        "remember me checkbox does nothing",
        "remember that time we lost the logs",
        "Remember, the launch is in May. Write me a plan",
        "set timezone in Django",
        "set time zone to UTC on Ubuntu",
        "set home page to Google",
        "set unit price to 5",
        "set units in AutoCAD",
        "reset?",
        "mute?",
        "stats?",
        "traces?",
        "lessons?",
        "schedules?",
        "thresholds?",
        "cancel my reminders?",
    ],
)
def test_no_real_question_is_swallowed(text):
    assert parse(text) is None


@pytest.mark.parametrize("text", ["remember password does nothing", "set timezone fails", "delete reminders"])
def test_a_new_support_post_is_about_the_teams_product(text):
    post = Message("1", ThreadId("test", "", ""), Author("ann"), text, 0, opens_thread=True, kind=TurnKind.SUPPORT_POST)
    assert parse(text) and parse_command(post, SPECS) is None


def test_quoted_words_show_as_they_were_typed():
    chance, parser = random.Random(1), MarkdownIt().enable("strikethrough")
    for _ in range(500):
        text = "a" + "".join(chance.choices(["*", "_", "`", "[x](y)", "<b>", "\\", "~~", "a", "&amp;", "!"], k=8))
        tokens = parser.parseInline(literal(text))[0].children
        assert [(token.type, token.content) for token in tokens] == [("text", text)]
