"""Documents with permissions of their own, through the whole product."""

import json
import re

import pytest

from agent_core.access import ACL
from agent_core.access.document_permissions import ANYONE, Permissions
from agent_core.features.library.feature import PARTLY_UNREACHABLE
from agent_core.retrieval import auto_sync
from agent_core.runtime.answer import UNSURE
from agent_core.settings import Settings, SetupError
from tests.features.library.test_audiences import PAY, TRACES, leaks, librarian, offers
from tests.retrieval.handbook import SALARIES, add, write
from tests.retrieval.services.conftest import quick_retries, service  # noqa: F401
from tests.retrieval.services.fake import File
from tests.retrieval.services.syncing import add_source, refresh
from tests.retrieval.services.test_sync import ANN, BOB, TOP, age, only, stored_about_people
from tests.standins.discord import world as w
from tests.standins.drive import google
from tests.standins.loopback import until
from tests.standins.model import Use

BANDS = SALARIES["bands.md"]


@pytest.fixture
def shared(service, one_library):  # noqa: F811
    """Shares the salary bands, beside a menu that anyone may read."""

    async def share(*people):
        menu = File(Permissions.of([ANYONE]), "A senior engineer eats soup.")
        service.files = {"Salary bands": File(only(*people), BANDS), "Menu": menu}
        await (refresh(one_library) if await one_library.collections() else add_source(one_library, TOP))

    return share


async def with_people(bot, folder, *lines, mapped=("ann", "bob", "carol")):
    """Slack gives addresses. On Discord, the operator does."""
    ids = {name: bot.chat.user_id(name) for name in mapped}
    people = [f"{id} = '{name}@acme.com'" for name, id in ids.items() if id.isdigit()]
    write(folder, {"people.toml": "\n".join(["[people]", *people, *lines])})
    await bot.start(FOOTNOTE_PEOPLE_FILE=folder / "people.toml")


async def test_a_drive_file_answers_only_where_all_may_open_it_and_goes_when_access_is_revoked(
    bot, cli, one_library, tmp_path, monkeypatch
):
    chat = bot.chat
    await chat.set_up("pair", ["ann", "bob"], private=True)
    await chat.set_up("trio", ["ann", "bob", "carol"], private=True)
    async with google(tmp_path) as drive:
        bands = drive.doc("Salary bands", BANDS, folder := drive.folder("People"))
        drive.share(bands, ANN, BOB)
        for name, value in drive.settings.items():
            monkeypatch.setenv(Settings.variable(name), str(value))
        assert "Audience: source." in (await cli("library", "add", f"{folder.url}?usp=sharing")).out
        monkeypatch.setattr(auto_sync, "PERMISSIONS_SECONDS", 0.3)
        await with_people(bot, tmp_path)
        bot.script = librarian
        in_pair, to_bob = await bot.ask(PAY, channel="pair"), await bot.does(chat.direct(PAY, "bob"))
        assert "91,300" in bot.texts(to_bob)[0] and "91,300" in bot.texts(in_pair)[0]
        assert bands.url in str(chat.posts(in_pair.thread))
        assert not await leaks(bot, chat.mention(PAY, channel="trio"))

        drive.unshare(bands, BOB)
        await until(lambda: BOB not in stored_about_people(one_library))
        asked = [chat.direct(PAY, "bob"), chat.mention(PAY, channel="pair"), chat.say("again?", in_pair.thread)]
        assert [await leaks(bot, each) for each in asked] == [False, False, False]
        assert await leaks(bot, chat.direct(PAY, "ann"))


async def test_a_public_slack_channel_counts_every_member_and_its_own_guests(one_bot, shared):
    chat = one_bot.chat
    flags, emails = chat.workspace.user_flags, chat.workspace.emails
    await chat.set_up("visited", ["ann", "gus"])
    await chat.set_up("connect", ["ann"], is_ext_shared=True)
    chat.make_guest("gus")
    for name, flag in (("gus", "is_restricted"), ("robot", "is_bot"), ("gone", "deleted")):
        flags[chat.user_id(name)][flag], emails[chat.user_id(name)] = True, f"{name}@elsewhere.com"
    chat.workspace.names["USLACKBOT"], emails["USLACKBOT"] = "slackbot", ""
    await shared("domain:acme.com")
    asked = [chat.mention(PAY, channel=name) for name in ("general", "visited", "connect")]
    assert [await leaks(one_bot, each) for each in asked] == [True, False, False]
    emails[chat.user_id("lurker")] = "lurker@contractor.com"
    assert not await leaks(one_bot, chat.mention(PAY))


@pytest.mark.parametrize("doubt", ["no scope", "unconfirmed", "other organisation"])
async def test_an_address_that_slack_does_not_vouch_for_matches_nothing(one_bot, shared, doubt):
    chat, ann = one_bot.chat, one_bot.chat.user_id("ann")
    await shared(ANN)
    assert await leaks(one_bot, chat.direct(PAY))
    if doubt == "no scope":
        chat.workspace.scopes.remove("users:read.email")
    else:
        chat.workspace.user_flags[ann] |= {"is_email_confirmed": False} if doubt == "unconfirmed" else {"team_id": "T2"}
    assert not await leaks(one_bot, chat.direct(PAY))
    assert "soup" in str(one_bot.asked[-1].results)


async def test_on_discord_a_role_stands_for_the_group_that_it_is_mapped_to(discord_bot, shared, tmp_path):
    chat = discord_bot.chat
    hr, staff = chat.role("ann"), chat.role("ann")
    for name, roles in {"hr": [hr], "staff": [hr, staff]}.items():
        await chat.set_up(name, private=True, overwrites=dict.fromkeys(roles, (w.VIEW, 0)))
    await with_people(discord_bot, tmp_path, "[groups]", f"'hr@acme.com' = {hr}", mapped=())
    await shared("group:hr@acme.com")
    asked = [chat.mention(PAY, channel=name) for name in ("hr", "staff", "general")]
    asked += [chat.direct(PAY, user) for user in ("ann", "bob")]
    assert [await leaks(discord_bot, each) for each in asked] == [True, False, False, True, False]


async def test_a_hidden_document_cannot_be_named_but_its_reader_is_offered_a_private_answer(one_bot, shared):
    one_bot.chat.user_id("bob")
    await shared(ANN)
    one_bot.script = lambda asked: "No." if asked.results else Use("read_library", document="top/id-Salary bands")
    await one_bot.ask("read it")
    assert "no such document" in one_bot.asked[-1].results[0] and not TRACES.search(str(one_bot.asked[0].body))
    assert not await leaks(one_bot, one_bot.chat.mention(PAY))
    await one_bot.does(one_bot.chat.press(offers(one_bot)[-1], "private"))
    assert any("91,300" in post.text for post in one_bot.chat.private_posts("ann"))


async def test_the_asker_is_told_when_readers_cannot_be_listed_or_permissions_are_old(one_bot, one_library, shared):
    await shared("domain:acme.com")
    one_bot.script = librarian
    one_bot.chat.fail(500, times=9, method="users.list")
    assert UNSURE in one_bot.texts(await one_bot.ask(PAY))[0] and not TRACES.search(str(one_bot.asked[-1].body))
    age(one_library, 25)
    assert PARTLY_UNREACHABLE in one_bot.texts(await one_bot.ask(PAY))[0]


async def test_a_mistake_in_the_people_file_withholds_and_stops_the_next_start(one_bot, shared, tmp_path):
    await with_people(one_bot, tmp_path)
    await shared(ANN)
    assert await leaks(one_bot, one_bot.chat.direct(PAY))
    write(tmp_path, {"people.toml": "[people]\nann = 1"})
    assert not await leaks(one_bot, one_bot.chat.direct(PAY))
    with pytest.raises(SetupError, match="FOOTNOTE_PEOPLE_FILE"):
        await one_bot.start()


async def test_search_as_takes_an_address_an_account_or_an_id(bot, cli, one_library, shared, handbook, tmp_path):
    await with_people(bot, tmp_path, f"'{BOB}' = 'github:bobby'")
    await shared(ANN, "github:bobby", "eve@partner.com")
    await add(one_library, handbook)

    async def titles(person):
        ran = await cli("library", "search", PAY, "vacation", "--json", "--as", person)
        return {row["title"] if row["collection"] == "top" else "team" for row in json.loads(ran.out)} - {"Menu"}

    for person in ("Ann@Acme.com", "github:Bobby", bot.chat.user_id("bob")):
        assert await titles(person) == {"Salary bands", "team"}
    assert (await titles("carol@acme.com"), await titles("eve@partner.com")) == ({"team"}, {"Salary bands"})


async def test_why_names_who_is_left_out(bot, cli, one_library, service, shared, tmp_path):  # noqa: F811
    await with_people(bot, tmp_path)
    await bot.chat.set_up("pair", ["ann", "bob"], private=True)
    trio = await bot.chat.set_up("trio", ["ann", "bob", "carol"], private=True)
    await shared(ANN, BOB)
    await add(one_library, write(tmp_path / "payroll", SALARIES), audience=ACL.of(bot.chat.role("ann")))

    async def why(document, channel):
        ran = await cli("library", "why", document, "--in", channel)
        return ran.out or ran.err

    assert await why("top/id-salary bands", "#pair") == "Salary bands (top/id-Salary bands) is used in #pair.\n"
    said = await why("Salary Bands", trio)
    assert re.search(rf"It is shared with {ANN}, {BOB}\. That leaves out: [Cc]arol \(\w+, carol@acme.com\)\.", said)
    assert "The audience of payroll is" in said
    service.files["Menu"].permissions = Permissions.unreadable("It was refused.")
    await refresh(one_library)
    assert "could not be read, so it is withheld. It was refused." in await why(
        "https://docs.example.com/d/id-Menu/edit?usp=sharing", trio
    )
    age(one_library, 25)
    assert "not been read for a day" in await why("Menu", trio)
    assert "no document" in await why("Minutes", trio) and "no channel" in await why("Menu", "#nowhere")


async def test_doctor_lists_who_is_not_matched_and_the_missing_scope(one_bot, cli, shared):
    ann, bob = map(one_bot.chat.user_id, ("ann", "bob"))
    await shared(ANN, "github:bobby")
    said = (await cli("doctor")).out
    assert f"in no document's permissions: bob ({bob}, {BOB})." in said and ann not in said
    assert "matched to nobody: github:bobby." in said
    one_bot.chat.workspace.scopes.remove("users:read.email")
    assert re.search(r"FAIL  People: .*users:read\.email", (await cli("doctor")).out)


async def test_a_folder_inside_another_has_only_its_own_audience_even_once_it_is_removed(cli, service):  # noqa: F811
    service.files = {"Menu": File(only(ANN), "Soup."), "Salary bands": File(only(ANN), BANDS, ancestors=("pay",))}

    async def holders():
        rows = json.loads((await cli("library", "search", PAY, "--json")).out)
        return [row["collection"] for row in rows if "91,300" in row["text"]]

    assert "even pages that are restricted" in (await cli("library", "add", TOP, "--audience", "team")).err
    assert "already the collection top" in (await cli("library", "add", TOP, "--name", "again")).err
    assert "Audience: team." in (await cli("library", "add", TOP.replace("top", "pay"), "--audience", "team")).out
    assert await holders() == ["pay"]
    await cli("library", "add", "pay", "--audience", "S0HR")
    await cli("library", "remove", f"<{TOP.replace('top', 'pay')}>")
    await cli("library", "sync")
    assert await holders() == []
    assert "Permissions were read" in (await cli("library", "add", "top", "--audience", "source")).out
    assert "91,300" in (await cli("library", "search", PAY, "--as", ANN)).out


async def test_leaving_source_opens_nothing_until_a_sync_has_dropped_what_only_source_may_hold(cli, service):  # noqa: F811
    service.files = {"Menu": File(only(ANN), "Soup."), "Salary bands": File(only(ANN), BANDS, ancestors=("pay",))}
    for words in (["add", TOP.replace("top", "pay")], ["remove", "pay"], ["add", TOP]):
        await cli("library", *words)

    async def shown(query):
        return json.loads((await cli("library", "search", query, "--json", "--as", "eve@example.org")).out)

    service.fails_after = 0
    assert (await cli("library", "add", "top", "--audience", "public")).code == 1 and not await shown("soup")
    service.fails_after = None
    await cli("library", "add", "top", "--audience", "public")
    assert [row["title"] for row in await shown(f"soup {PAY}")] == ["Menu"]
