"""The `library` commands, through the whole product."""

import asyncio

from aiohttp import web

from agent_core.access import ACL
from agent_core.features.library.commands import removal
from agent_core.retrieval.admin import remove
from tests.features.admin import command, privately, with_admins
from tests.retrieval.handbook import SALARIES, add, found, write
from tests.retrieval.services.conftest import service  # noqa: F401
from tests.retrieval.services.fake import File
from tests.retrieval.services.syncing import add_source, library_with
from tests.retrieval.services.test_sync import ANN, BOB, TOP, only
from tests.retrieval.website import page
from tests.standins.drive import google
from tests.standins.loopback import until


def asking(bot, user="ann"):
    return [post for post in bot.chat.private_posts(user) if "remove_collection" in post.buttons][-1]


async def test_an_admin_adds_syncs_and_removes_a_site_and_only_they_see_it(bot, internet, one_library):
    chat = bot.chat
    hr = await chat.set_up("hr", ["ann", "bob"], private=True)
    await with_admins(bot, "ann", "bob")
    assert "is empty" in await command(bot, "library")

    told = await command(bot, f"library add <{internet.url}/guide/> as Guide for <#{hr}>")
    assert "I am adding guide" in told and "1 document added" in told and "#hr" in told
    [added] = await one_library.collections()
    assert (added.name, added.audience, added.from_chat) == ("guide", ACL.of(hr), True)
    assert await found(one_library, "parking") and one_library.index.has_vectors()

    internet.pages["/guide/"] = page("Cycling")
    assert "1 document changed" in await command(bot, "library sync guide")
    sent = await bot.ask("library")
    assert "guide" in chat.private_posts("ann")[-1].text and not chat.posts(sent.thread)

    assert "Shall I remove it?" in await command(bot, "library remove guide")
    assert "no such removal" in await command(bot, "library confirm guide", "bob")
    assert "is removed" in await privately(bot, chat.press(asking(bot), "remove_collection"))
    assert not await one_library.collections() and not bot.asked


async def test_others_are_refused_and_their_remarks_are_answered(one_bot):
    bot = one_bot
    for word in ("library sync", "feedback", "digest"):
        told = await command(bot, word)
        assert "FOOTNOTE_ADMINS" in told and bot.chat.user_id("ann") in told
    await with_admins(bot, "bob")
    assert await command(bot, "library") == "Only an admin can manage the library."
    for user in ("ann", "bob"):
        assert "Answer to" in bot.texts(await bot.ask("library sync failed", user=user))[0]
    question = await bot.ask("Which one shall I ask about")
    for word in ("library", "feedback", "digest"):
        await bot.follow(question, word)
        assert f"Answer to {word}" in bot.texts(question)[-1]


async def test_help_tells_only_admins_of_their_commands(bot):
    await with_admins(bot)
    [to_admin], [to_other] = [bot.texts(await bot.ask("help", user=user)) for user in ("ann", "bob")]
    for example in ("`library add URL`", "`feedback`", "`digest off`"):
        assert example in to_admin and example not in to_other


async def test_the_slash_command_and_a_direct_message_work_on_discord(discord_bot, internet):
    bot = discord_bot
    await with_admins(bot)
    assert "I have finished" in await privately(bot, bot.chat.slash("library", command=f"add {internet.url}/guide/"))
    assert "1 document that you may read" in await privately(bot, bot.chat.direct("library"))

    bot.chat.world.closed_dms.add(bot.chat.user_id("ann"))
    sent = await bot.ask("library sync")
    assert "has ended" in bot.told("ann", sent) and "guide" not in str(bot.texts(sent))


async def test_long_work_shows_progress_holds_nobody_up_and_is_finished_by_the_next_worker(bot, internet):
    may_answer = asyncio.Event()

    async def slowly(request):
        await may_answer.wait()
        return web.Response(
            text=page("Parking"), content_type="text/html", status=200 if request.path == "/guide/" else 404
        )

    internet.pages["/guide/"], chat = slowly, bot.chat
    await with_admins(bot, FOOTNOTE_CONCURRENCY=1, FOOTNOTE_DRAIN_SECONDS=0)
    await chat.direct(f"library add {internet.url}/guide/ as guide")
    await until(lambda: any("Reading guide" in str(post) for post in chat.private_posts("ann")))
    await chat.direct("Where is Oslo")
    await until(lambda: any("Answer to Where is Oslo" in post.text for post in chat.private_posts("ann")))

    await bot.stop()
    may_answer.set()
    await bot.start()
    await bot.idle()
    assert sum("I have finished" in post.text for post in chat.private_posts("ann")) == 1
    assert not any("Reading guide" in str(post) for post in chat.private_posts("ann"))


async def test_a_confirmation_expires_and_never_hits_another_collection(one_bot, one_library, handbook, monkeypatch):
    bot = one_bot
    await with_admins(bot)
    await add(one_library, handbook, added_at=1)
    await command(bot, "library remove handbook")
    first = asking(bot)
    await remove(one_library, *await one_library.collections())
    await add(one_library, handbook, added_at=2)
    assert "another collection by now" in await command(bot, "library confirm handbook")
    await command(bot, "library remove handbook")
    assert "another collection by now" in await privately(bot, bot.chat.press(first, "remove_collection"))
    with monkeypatch.context() as patch:
        patch.setattr(removal, "CONFIRM_SECONDS", -60)
        assert "expired" in await command(bot, "library confirm handbook")
    assert await one_library.collections()
    assert "is removed" in await command(bot, "library confirm handbook")


async def test_an_admin_sees_nothing_of_what_they_may_not_read(one_bot, one_library, handbook, service):  # noqa: F811
    bot, only_bob = one_bot, ACL.of(one_bot.chat.user_id("bob"))
    write(handbook, {"layoffs/bands.md": SALARIES["bands.md"], "layoffs/oslo-closes.pdf": b"%PDF-1.4 broken"})
    await add(one_library, handbook)
    await add(one_library, handbook / "layoffs", audience=only_bob)
    service.files = {
        "Menu": File(only(ANN), "Soup."),
        "Merger": File(only(BOB), "Buy."),
        "Plan": File(only(ANN), "Go."),
    }
    drive = (await add_source(one_library, TOP)).collection.name
    for id, title in (await one_library.titles(drive)).items():
        one_library.index.note(drive, id, f"{title}: It could not be read.")
    await with_admins(bot, "ann", "bob")

    told = await command(bot, "library") + await command(bot, "library sync handbook")
    assert "3 documents that you may read" in told and "Plan: It could not" in told and "1 more collection" in told
    assert not any(secret in told for secret in ("layoffs", "oslo", "Merger", str(handbook)))
    assert await command(bot, "library remove layoffs") == await command(bot, "library remove missing")
    assert "oslo-closes.pdf" in await command(bot, "library", "bob")


async def test_a_service_in_which_the_admin_may_read_nothing_is_only_counted(one_bot, one_library, service):  # noqa: F811
    service.files = {"Merger": File(only(BOB), "Buy.")}
    name = (await add_source(one_library, TOP)).collection.name
    await with_admins(one_bot, "ann", "bob")
    assert (await command(one_bot, "library")).startswith("The operator can see 1 more collection")
    assert await command(one_bot, f"library remove {name}") == "I have no such collection."
    assert "1 document that you may read" in await command(one_bot, "library", "bob")


async def test_a_drive_folder_is_not_removed_if_one_around_it_could_take_its_documents(one_bot, one_library, tmp_path):
    async with google(tmp_path) as drive:
        pay = drive.folder("Pay", people := drive.folder("People"))
        drive.share(drive.doc("Menu", "Soup on Fridays.", people), ANN)
        drive.share(pay, ANN)
        drive.doc("Bands", "Directors earn more.", pay)
        with library_with(**drive.settings) as library:
            await add_source(library, people.url)
            await add(library, pay.url, name="pay", audience=ACL.of(one_bot.chat.user_id("ann")))
    await with_admins(one_bot)
    assert "to more readers" in await command(one_bot, "library remove pay")


async def test_a_collection_that_guards_a_wider_one_is_not_removed(one_bot, one_library, handbook):
    await add(one_library, handbook)
    await add(one_library, handbook / "it", audience=ACL.of("public"))
    await with_admins(one_bot)
    assert "could open a collection inside it" in await command(one_bot, "library remove handbook")


async def test_a_drive_folder_keeps_its_own_permissions(one_bot, one_library, tmp_path):
    async with google(tmp_path) as drive:
        folder = drive.folder("People")
        drive.share(drive.doc("Menu", "Soup on Fridays.", folder), ANN)
        drive.share(drive.doc("Merger", "We buy Initech.", folder), BOB)
        await with_admins(one_bot, **{one_bot.services.settings.variable(k): v for k, v in drive.settings.items()})
        assert "keeps its own permissions" in await command(one_bot, f"library add <{folder.url}> for team")
        assert "1 document that you may read" in await command(one_bot, f"library add <{folder.url}|People>")
    assert [each.audience.is_source for each in await one_library.collections()] == [True]


async def test_an_audience_can_be_narrowed_but_not_to_a_channel_with_a_guest(one_bot, one_library, internet):
    bot, adding = one_bot, f"library add {internet.url}/guide/"
    hr = await bot.chat.set_up("hr", ["ann"], private=True)
    await bot.chat.set_up("visited", ["ann", "gus"], private=True)
    await bot.chat.set_up("board", ["bob"], private=True)
    bot.chat.make_guest("gus")
    await with_admins(bot)
    await command(bot, adding)
    assert "Only the operator can widen" in await command(bot, f"{adding} for #visited")
    assert "I know no channel" in await command(bot, f"{adding} for #board")
    assert "cannot be sure who @hr is" in await command(bot, f"{adding} for @hr")
    await command(bot, f"{adding} for #hr")
    assert [each.audience for each in await one_library.collections()] == [ACL.of(hr)]
