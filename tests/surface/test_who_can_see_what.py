"""The tables of docs/who-can-see-what.md say what the product does.

Ann asks in each place, and the model tries to read everything. Each source holds a marker, so the model's requests show
which ones it was given.
"""

import re

from agent_core.access import ACL
from agent_core.access.document_permissions import ANYONE, Permissions
from tests.retrieval.conftest import *  # noqa: F403
from tests.retrieval.handbook import add, write
from tests.retrieval.services.conftest import service  # noqa: F401
from tests.retrieval.services.fake import File
from tests.retrieval.services.syncing import add_source
from tests.retrieval.services.test_sync import ANN, BOB, TOP, only
from tests.standins.discord.world import SERVER, VOICE
from tests.standins.model import Say, Use
from tests.standins.process import ROOT, output_of

# Each column has a source for each of these sets of people, and most have one that is "open" to anyone as well.
PEOPLE = {"all": ["ann", "bob", "gus"], "ann": ["ann"], "bob": ["bob"]}
COLUMNS = {
    "`public`": "public",
    "`team`": "team",
    "Id of a person, group or role": "people",
    "Id of a channel": "channel",
    "`source`": "source",
    "Messages": "messages",
    "Team answers": "answers",
}
# Whose sources a cell lets through. No source here belongs to the channel in which Ann asks.
CELLS = {
    "Yes": {"open"},
    "No": set(),
    "This channel only": set(),
    "If open to all members": {"open"},
    "If world-readable": {"open"},
    "If all may": {"open", "all"},
    "If you may": {"open", "all", "ann"},
}


def marker(column, whose):
    return f"secret_{column}_{whose}"


def documented():
    """The markers that the page lets through in each place."""
    places = {}
    for table in re.findall(r"(?m)^\| Place \|.*\n(?:\|.*\n)+", (ROOT / "docs/who-can-see-what.md").read_text("utf-8")):
        (_, *titles), _, *rows = [line.strip("| ").split(" | ") for line in table.splitlines()]
        for place, *cells in rows:
            pinned = [(COLUMNS[title], cell) for title, cell in zip(titles, cells, strict=True) if title in COLUMNS]
            allowed = {marker(column, whose) for column, cell in pinned for whose in CELLS[cell]}
            places[place] = places.get(place, set()) | allowed - {marker("people", "open")}
    return places


def reading(documents, channels):
    """A model that asks for every document, then for every channel and team answer."""
    first = [Use("read_library", document=name) for name in documents]
    second = [Use("read_channel", channel=id) for id in channels.values()]
    second += [Use("search_library", query=marker("answers", whose)) for whose in channels]

    def script(asked):
        calls = {0: first, len(first): second}.get(len(asked.results))
        return Say(calls=calls) if calls else "That is all."

    return script


async def fill(bot, library, drive, folder):
    """Give the company a source for each column and each set of people, and return a script that reads them all."""
    chat = bot.chat
    channels = {whose: await chat.set_up(f"of-{whose}", people, private=True) for whose, people in PEOPLE.items()}
    channels["open"] = await chat.set_up("of-open", PEOPLE["all"])
    audiences = {("public", "open"): ["public"], ("team", "open"): ["team"]}
    audiences |= {("people", whose): [*map(chat.user_id, people)] for whose, people in PEOPLE.items()}
    audiences |= {("channel", whose): [id] for whose, id in channels.items()}
    for (column, whose), entries in audiences.items():
        files = write(folder / f"{column}-{whose}", {"page.md": marker(column, whose)})
        await add(library, files, audience=ACL.of(*entries))
    shared = {"open": Permissions.of([ANYONE]), "all": only("domain:acme.com"), "ann": only(ANN), "bob": only(BOB)}
    drive.files = {f"For {whose}": File(each, marker("source", whose)) for whose, each in shared.items()}
    await add_source(library, TOP)

    ids = {name: chat.user_id(name) for name in PEOPLE["all"]}
    people = "".join(f"{id} = '{name}@acme.com'\n" for name, id in ids.items())
    write(folder, {"people.toml": f"[people]\n{people}[groups]\n'domain:acme.com' = {SERVER}"})
    await bot.start(FOOTNOTE_PEOPLE_FILE=folder / "people.toml", FOOTNOTE_ADMINS=f"{ids['ann']},{ids['bob']}")
    for whose in channels:
        user = "bob" if whose == "bob" else "ann"
        chat.plant(marker("messages", whose), f"of-{whose}", user)
        asked = await bot.ask("Is it so?", user=user, channel=f"of-{whose}")
        await bot.follow(asked, f"correct: {marker('answers', whose)}", user=user)
    return reading([*(f"{column}-{whose}/page.md" for column, whose in audiences), *drive.files], channels)


async def in_channel(chat, name, members=("ann", "bob"), **flags):
    await chat.set_up(name, members, **flags)
    return await chat.mention("Read everything", channel=name)


def on_slack(chat):
    """Each place, with what Ann does there. Gus, and then Ann, become guests only for the places that need one."""
    yield "Slack: public channel", in_channel(chat, "town")
    yield "Slack: private channel", in_channel(chat, "pair", private=True)
    yield "Slack: group message", in_channel(chat, "group", kind="mpim")
    yield "Slack: direct message from a full member", chat.direct("Read everything")
    yield "Slack: private answer to a full member", chat.command("Read everything", channel="town")
    yield "Slack: shared with another company", in_channel(chat, "connect", private=True, is_ext_shared=True)
    chat.make_guest("gus")
    yield "Slack: public channel with a guest", in_channel(chat, "fair", PEOPLE["all"])
    yield "Slack: private channel with a guest", in_channel(chat, "visit", PEOPLE["all"], private=True)
    chat.make_guest("ann")
    yield "Slack: direct message from a guest", chat.direct("Read everything")
    yield "Slack: private answer to a guest", chat.command("Read everything", channel="fair")


def on_discord(chat):
    yield "Discord: channel for all members", in_channel(chat, "town")
    yield "Discord: private channel", in_channel(chat, "pair", private=True)
    yield "Discord: direct message", chat.direct("Read everything")
    yield "Discord: private answer", chat.slash("ask", channel="town", question="Read everything", private=True)
    yield "Discord: chat of a voice channel", in_channel(chat, "lounge", kind=VOICE)


async def test_each_place_gets_the_sources_that_the_page_says(bot, one_library, service, tmp_path):  # noqa: F811
    bot.script = await fill(bot, one_library, service, tmp_path)
    platform, places = ("Slack", on_slack) if "slack" in bot.services.platforms else ("Discord", on_discord)

    async def given_to_the_model(asking):
        bot.asked.clear()
        await asking
        # The model's own searches name markers, so its calls do not count.
        shown = [message["content"] for message in bot.asked[-1].messages if message["role"] != "assistant"]
        return set(re.findall(r"secret_[a-z]+_[a-z]+", str(shown)))

    found = {place: await given_to_the_model(bot.does(asking)) for place, asking in places(bot.chat)}
    found["The terminal"] = await given_to_the_model(output_of("ask", "Read everything", env={}, forked=True))
    other = "Discord" if platform == "Slack" else "Slack"
    assert found == {place: markers for place, markers in documented().items() if not place.startswith(other)}


async def test_a_private_question_remembers_only_that_persons_private_questions_in_the_same_channel(bot):
    chat = bot.chat
    for name in ("town", "fair"):
        await chat.set_up(name, ["ann", "bob"])

    async def remembers(text, user, channel):
        if "slack" in bot.services.platforms:
            await bot.does(chat.command(text, user=user, channel=channel))
        else:
            await bot.does(chat.slash("ask", user=user, channel=channel, question=text, private=True))
        return "quokka" in str(bot.asked[-1].messages)

    await remembers("What is a quokka?", "ann", "town")
    assert await remembers("What does it eat?", "ann", "town")
    assert not await remembers("What does it eat?", "ann", "fair")
    assert not await remembers("What does it eat?", "bob", "town")
