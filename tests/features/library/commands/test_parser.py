import re
from dataclasses import replace

import pytest

from agent_core.conversation import Author, Message, ThreadId
from agent_core.features.library.commands.parser import Request, parse_request
from agent_core.runtime.command_parser import parse_command
from agent_core.wiring import load_features
from bots.discord import content
from bots.slack import events

URL = "https://example.com/guide?a=1&b=2"


def parsed(text):
    command = parse_command(
        Message("1", ThreadId("slack", "T1", "C1"), Author("U1"), text, 0), load_features().commands
    )
    return command and parse_request(command.argument, text)


@pytest.mark.parametrize(
    "link",
    [
        events.plain_text("<https://example.com/guide?a=1&amp;b=2>"),
        events.plain_text("<https://example.com/guide?a=1&amp;b=2|Notes for the team (2024)>"),
        events.plain_text("<https://example.com/guide?a=1&amp;b=2|https://other.example/…>"),
        content.plain_text(f"<{URL}>", str),
        content.plain_text(f"[the guide](<{URL}>)", str),
        "<https://example.com/guide?a=1&amp;b=2|guide>",
        f"`{URL}`",
    ],
)
def test_a_link_gives_its_target_however_it_is_delivered(link):
    assert parsed(f"library add {link}") == Request("add", URL)
    assert parsed(f"Library add {link} as Guide.") == Request("add", URL, "guide")


@pytest.mark.parametrize(
    "options",
    [
        'as Team Guide for #hr, #it about "rules for leave"',
        'about "rules for leave" called team-guide audience: #hr, #it',
        '--about rules for leave --name="Team Guide" —audience #hr, #it',
    ],
)
def test_options_are_words_or_flags(options):
    assert parsed(f"library add {URL} {options}") == Request("add", URL, "team-guide", "#hr, #it", "rules for leave")


@pytest.mark.parametrize(
    ("options", "mistake"),
    [("--base-url x", "options are"), ("as +++", "letter"), ("--max-pages 9999", "5,000"), ("guide", "understand")],
)
def test_a_wrong_option_is_explained(options, mistake):
    assert re.search(mistake, parsed(f"library add {URL} {options}").mistake)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("library status", "library"),
        ("library sync all collections", "library sync"),
        ("library sync wiki now", "library sync wiki"),
        ("library delete: wiki", "library remove wiki"),
        (f"library add {URL} as well", f"library add {URL}"),
        (f"library add {URL} too, thanks", f"library add {URL}"),
    ],
)
def test_everyday_wordings_mean_the_same(text, meant):
    assert replace(parsed(text), may_be_remark=False) == parsed(meant)


def test_an_address_keeps_a_final_underscore():
    assert parsed("library add https://example.com/folders/a1_").target.endswith("a1_")
    assert parsed("_library add https://example.com/folders/a1_").target.endswith("a1")


@pytest.mark.parametrize(
    "text",
    [
        "library opening hours",
        "library?",
        "library add button is missing",
        "library list of banned books",
        "library add-ons for Firefox",
        f"library add {URL} gives an error every time",
        "feedback on my essay",
        "feedback: the last answer was too long",
        "digest this article for me",
    ],
)
def test_a_sentence_that_begins_like_a_command_is_none(text):
    assert parsed(text) is None
