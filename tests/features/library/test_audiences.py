"""Who is shown which documents, through the whole product."""

import asyncio
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from agent_core.access import ACL, PUBLIC, Readers
from agent_core.conversation import TurnKind
from agent_core.features.library.consistency import reconcile
from agent_core.features.library.feature import would_find_more
from agent_core.features.library.view import UNREACHABLE
from agent_core.retrieval import Library, LibraryError
from agent_core.retrieval.admin import remove, set_audience
from agent_core.retrieval.overlaps import overlaps_among, root_of
from agent_core.retrieval.sync import Sync, writing
from agent_core.runtime.answer import UNSURE
from agent_core.runtime.commands.why import NO_TRACE
from agent_core.runtime.private_answers import OFFER
from agent_core.settings import Settings, SetupError
from tests.features.library.rechecks import comparer, rechecked
from tests.retrieval.handbook import HANDBOOK, SALARIES, add, collection_at, found, resync, write
from tests.standins.loopback import until
from tests.standins.model import Say, Use

PAY = "senior engineer salary"
TRACES = re.compile("91,300|Salary bands|bands.md")


def librarian(asked):
    if "search_library" in asked.tools and not asked.results:
        return Use("search_library", query=asked.question)
    said = re.search(r"\[(\d+)\] .*?\): (.*?\.)\s", "".join(asked.results), re.DOTALL)
    return f"{said[2]} [{said[1]}]" if said else "I do not know."


@pytest.fixture
def payroll(tmp_path):
    return write(tmp_path / "payroll", SALARIES)


async def leaks(bot, happening):
    """Whether the model was shown anything of the salaries: their text, title or name."""
    bot.script, before = librarian, len(bot.asked)
    await bot.does(happening)
    assert len(bot.asked) > before
    return bool(TRACES.search(str([asked.body for asked in bot.asked[before:]])))


def offers(bot, user="ann"):
    return [post for post in bot.chat.private_posts(user) if "private" in post.buttons]


def channels_file(folder, text):
    return write(folder, {"c.toml": text}) / "c.toml"


async def usable(library, channel=""):
    scope = await (await library.listing()).scope(Readers(channel=channel, is_operator=True))
    return {(hit.collection, hit.document) for hit in await library.search(f"{PAY} vacation", scope)}


async def test_the_teams_documents_stay_from_guests_and_outsiders_and_public_ones_do_not(one_bot, one_library, payroll):
    chat = one_bot.chat
    await add(one_library, payroll)
    await chat.set_up("connect", ["ann"], is_ext_shared=True)
    await chat.set_up("invited", ["ann"], is_pending_ext_shared=True)
    await chat.set_up("visited", ["ann", "gus"], private=True)
    await chat.set_up("crowded", ["ann", "gus", *(f"extra{number}" for number in range(30))])
    chat.make_guest("gus")

    async def everywhere():
        places = [chat.mention(PAY, channel=name) for name in ("connect", "invited", "visited", "crowded")]
        return [await leaks(one_bot, each) for each in (*places, chat.direct(PAY, "gus"), chat.command(PAY, "gus"))]

    assert await everywhere() == [False] * 6
    assert await leaks(one_bot, chat.mention(PAY)) and await leaks(one_bot, chat.command(PAY, channel="connect"))
    await set_audience(one_library, "payroll", ACL.of(PUBLIC))
    assert await everywhere() == [True] * 6


@pytest.mark.parametrize("kind", ["group", "channel"])
async def test_an_audience_of_ids_serves_only_where_every_reader_is_in_it(bot, one_library, payroll, kind):
    chat = bot.chat
    chosen = chat.role("ann", "bob") if kind == "group" else await chat.set_up("hr", ["ann", "bob"], private=True)
    await add(one_library, payroll, audience=ACL.of(chosen))
    await chat.set_up("both", ["ann", "bob"], private=True)
    await chat.set_up("mixed", ["ann", "carol"], private=True)
    asked = [chat.mention(PAY, channel=name) for name in ("both", "mixed", "general")]
    asked += [chat.direct(PAY, user) for user in ("bob", "carol")]
    assert [await leaks(bot, each) for each in asked] == [True, False, False, True, False]


async def test_a_member_alone_is_offered_a_private_answer_and_gets_it(bot, one_library, payroll):
    await add(one_library, payroll, audience=ACL.of(bot.chat.role("ann")))
    bot.script = librarian
    await bot.ask("calculate nothing")
    await bot.ask(PAY, user="bob")
    assert offers(bot) == offers(bot, "bob") == []
    question = await bot.ask(PAY)
    [offer] = offers(bot)
    await bot.does(bot.chat.press(offer, "private"))
    assert any("91,300" in post.text for post in bot.chat.private_posts("ann"))
    assert not TRACES.search(bot.told("bob", question)) and OFFER not in bot.told("bob", question)
    assert not await leaks(bot, bot.chat.say("and now?", question.thread))


async def test_a_channel_that_only_the_asker_may_read_brings_the_same_offer(bot):
    await bot.chat.set_up("board", ["ann"], private=True)
    bot.chat.plant("we buy Initech", "board", "ann")
    bot.script = lambda asked: asked.results[0][7:200] if asked.results else Use("read_channel", channel="#board")
    await bot.ask("catch me up", user="bob")
    question = await bot.ask("catch me up")
    assert offers(bot, "bob") == []
    await bot.does(bot.chat.press(offers(bot)[0], "private"))
    assert "Initech" in bot.told("ann", question) and "Initech" not in bot.told("bob", question)


async def test_memory_and_why_follow_a_guest_who_joins(one_bot, one_library, payroll):
    await add(one_library, payroll)
    one_bot.script = librarian
    question = await one_bot.ask(PAY)
    await one_bot.follow(question, "why")
    assert "91,300" in one_bot.chat.private_posts("ann")[-1].text
    one_bot.chat.make_guest("gus")
    await one_bot.chat.set_up("general", ["ann", "gus"])
    await one_bot.follow(question, "why", user="gus")
    assert one_bot.chat.private_posts("gus")[-1].text.startswith(NO_TRACE[:30])
    assert not await leaks(one_bot, one_bot.chat.say("say that again?", question.thread))


@pytest.mark.parametrize("opening", ["research: ", ""])
async def test_research_and_support_posts_obey_the_audience(one_bot, one_library, payroll, tmp_path, opening):
    await add(one_library, payroll)
    await one_bot.with_channel(tmp_path, "help", "support = true", flags={"is_ext_shared": True})
    ask = one_bot.chat.mention if opening else one_bot.chat.say
    assert not await leaks(one_bot, ask(f"{opening}what is the {PAY}?", channel="help"))
    await set_audience(one_library, "payroll", ACL.of(PUBLIC))
    assert await leaks(one_bot, ask(f"{opening}what is the {PAY}?", channel="help"))


async def test_a_briefing_has_the_audience_of_where_it_goes(bot, one_library, payroll):
    await add(one_library, payroll, audience=ACL.of(bot.chat.role("ann")))
    await bot.ask("hello")
    due = replace(bot.heard[-1], text=PAY, kind=TurnKind.BRIEFING, mentioned=False, opens_thread=False, route="")
    due = replace(due, thread=replace(due.thread, thread=""))
    bot.script, seen = librarian, []
    for id, direct in (("1", False), ("2", True)):
        await bot.services.inbox.put(due.thread.platform, replace(due, id=id, direct=direct))
        await bot.idle()
        seen.append(bool(TRACES.search(str(bot.asked[-1].body))))
    assert len(bot.asked) > 2 and seen == [False, True]


async def test_a_check_that_fails_withholds_and_says_so(one_bot, one_library, payroll):
    await add(one_library, payroll)
    one_bot.chat.fail(500, times=9, method="conversations.members")
    one_bot.script = librarian
    question = await one_bot.ask(PAY)
    assert UNSURE in one_bot.texts(question)[0] and not TRACES.search(str(one_bot.asked[-1].body))


async def test_a_crowd_of_questions_stays_within_slacks_limits_on_look_ups(one_bot, one_library, payroll):
    await add(one_library, payroll)
    await one_bot.chat.set_up("general", [f"person{number}" for number in range(15)])
    for number in range(12):
        assert await leaks(one_bot, one_bot.chat.mention(PAY, user=f"person{number}"))
    assert 15 < sum("users.info" in str(call) for call in one_bot.chat.calls) <= 105


async def test_a_restriction_holds_at_once_and_for_a_worker_with_any_other_file(one_bot, cli, payroll, tmp_path):
    chat, file = one_bot.chat, channels_file(tmp_path, "")
    hr, general = await chat.set_up("hr", ["ann"]), chat.channel_id()
    await one_bot.start(FOOTNOTE_CHANNELS_FILE=file)
    file.write_text(f"[{hr}]\nlibrary = ['payroll']")
    assert f"Searched only in {hr}" in (await cli("library", "add", "payroll")).out
    for text in (
        None,
        "",
        f"[{hr}]\nlibrary = ['payrol']",
        f"[{hr}]\nlibrary = ['payroll']\n[{general}]\nlibrary = ['payroll']",
    ):
        if text is not None:
            await one_bot.stop()
            file.write_text(text)
            if "payrol'" in text:
                with pytest.raises(SetupError, match=r"no such collection: payrol.*There are: payroll"):
                    await one_bot.start()
                continue
            await one_bot.start()
        assert [await leaks(one_bot, chat.mention(PAY, channel=name)) for name in ("hr", "general")] == [True, False]
    assert "footnote library restrict" in (await cli("library", "list")).err
    assert (await cli("library", "restrict")).code == 0
    assert await leaks(one_bot, chat.mention(PAY))


async def test_a_misspelt_name_that_is_corrected_leaves_nothing_behind(one_library, payroll, tmp_path):
    await add(one_library, payroll)
    for name in ("payrol", "payroll"):
        with Library(Settings(channels_file=channels_file(tmp_path, f"[C1]\nlibrary = ['{name}']"))) as worker:
            await worker.listing()
    assert await usable(one_library, "C1") and not await usable(one_library, "C2")


async def test_a_misspelt_name_withholds_what_it_resembles_while_the_bot_runs(one_library, handbook, tmp_path):
    await add(one_library, handbook)
    await add(one_library, write(tmp_path / "salaries", SALARIES))
    with Library(Settings(channels_file=channels_file(tmp_path, "[C1]\nlibrary = ['salary']"))) as running:
        assert await usable(running, "C2") == {("handbook", "leave.md")}


async def test_a_channel_without_the_library_stays_so_for_a_worker_with_no_file(library, handbook, tmp_path):
    await add(library, handbook)
    with Library(Settings(channels_file=channels_file(tmp_path, "[C1]\nlibrary = []"))) as first:
        await first.listing()
    assert not await usable(library, "C1") and await usable(library, "C2")


@pytest.mark.parametrize("inner_first", [True, False])
async def test_the_narrower_of_two_overlapping_collections_wins_even_once_it_is_removed(library, tmp_path, inner_first):
    crowd = {f"salaries/{number}.md": f"{PAY} vacation {number}" for number in range(110)}
    wiki = write(tmp_path / "wiki", HANDBOOK | crowd | {"salaries-faq.md": "Vacation is paid."})
    (tmp_path / "link").symlink_to(wiki)
    origins = [(tmp_path / "link/salaries", ACL.of("S0HR")), (wiki, ACL.of(PUBLIC))]
    for origin, audience in origins if inner_first else origins[::-1]:
        await add(library, origin, audience=audience, embed=inner_first)
    shown = {("wiki", "leave.md"), ("wiki", "salaries-faq.md")}
    assert shown <= (hits := await usable(library)) and not any("salaries/" in name for _, name in hits)
    await remove(library, (await library.collections())[0])
    assert await usable(library) == hits


async def test_the_operator_is_told_of_an_overlap_and_can_end_it(cli, one_library, tmp_path):
    wiki = write(tmp_path / "wiki", HANDBOOK | {"faq/a.md": "Vacation is paid."})
    await cli("library", "add", "wiki/faq", "--audience", "public")
    assert "It overlaps faq" in (await cli("library", "add", "wiki")).out
    assert "It lies inside wiki" in (await cli("library", "list")).out
    assert not await (await one_library.listing()).scope(Readers())
    write(wiki, {".footnoteignore": "faq/"})
    await cli("library", "sync")
    assert (await (await one_library.listing()).scope(Readers())).collections == ("faq",)


@pytest.mark.parametrize(
    ("outer", "inner", "path"),
    [
        ("https://github.com/Acme/wiki", "git@github.com:acme/wiki.git#main:hr/pay", "hr/pay"),
        ("github.com/acme/wiki/tree/main/hr", "https://t@github.com/acme/wiki/tree/main/hr/pay/", "pay"),
        ("https://www.example.com/", "http://example.com/hr/index.html", "https://www.example.com/hr"),
        ("https://example.com/hr", "https://example.com/hr-faq", None),
        ("github.com/acme/wiki", "github.com/acme/wiki-hr", None),
    ],
)
def test_repositories_and_websites_overlap_however_they_are_spelt(outer, inner, path):
    collections = [replace(each, root=root_of(each)) for each in map(collection_at, (outer, inner))]
    paths = [each for overlap in overlaps_among(collections) for each in overlap.paths]
    assert path in paths if path else not paths


async def test_restricting_and_removing_wait_for_no_sync(library, cli, handbook, payroll, monkeypatch):
    await add(library, payroll)
    reading = asyncio.Event()

    async def crawl_for_ever(*_):
        reading.set()
        await asyncio.Event().wait()

    async def sync():
        async with writing(library, "payroll") as writer:
            await writer.read((await library.collections())[0])

    with monkeypatch.context() as patch:
        patch.setattr(Sync, "_take_all", crawl_for_ever)
        syncing = asyncio.create_task(sync())
        await reading.wait()
    assert (await cli("library", "add", "handbook")).code == 0
    assert (await cli("library", "add", str(payroll), "--audience", "S0HR")).code == 0
    assert ("payroll", "bands.md") not in await usable(library) and not syncing.done()
    assert (await cli("library", "remove", "payroll")).code == 0
    with pytest.raises(LibraryError, match="removed while it was being read"):
        await syncing
    assert [each.name for each in await library.collections()] == ["handbook"]


async def test_adding_again_never_widens_an_audience_unless_it_is_given(cli, payroll, handbook):
    async def audience(*words):
        ran = await cli("library", "add", *words)
        return re.search(r"Audience: (.*)\.", ran.out)[1] if ran.code == 0 else ran.err

    assert await audience("payroll", "--audience", "<#c0hr1|hr> <!subteam^S0HR1|@hr>,") == "C0HR1, S0HR1"
    assert await audience("payroll", "--about", "pay") == "C0HR1, S0HR1"
    await cli("library", "remove", "payroll")
    assert await audience("payroll") == "C0HR1, S0HR1"
    assert await audience("handbook", "--name", "faq", "--audience", "Public") == "public"
    write(handbook.with_name("minutes"), {"a.md": "Minutes."})
    assert await audience("minutes", "--name", "faq") == "team"
    for typed, cause in {
        "#hr": "#hr is not",
        "": "empty",
        "source": "does not tell Footnote who may read",
        "source,team": "cannot be combined",
        "public,team": "everyone",
    }.items():
        assert cause in await audience("payroll", "--audience", typed)


async def test_search_as_shows_what_one_person_gets(bot, cli, one_library, payroll, handbook, tmp_path):
    hr = await bot.chat.set_up("hr", ["bob"], private=True)
    await add(one_library, payroll, audience=ACL.of(bot.chat.role("ann")))
    await add(one_library, handbook)
    env = {"FOOTNOTE_CHANNELS_FILE": channels_file(tmp_path, f"[{hr}]\nlibrary = ['handbook']")}

    async def collections(user):
        ran = await cli("library", "search", PAY, "vacation", "--json", "--as", bot.chat.user_id(user), env=env)
        return {row["collection"] for row in json.loads(ran.out)}

    assert [await collections(user) for user in ("ann", "bob", "carol")] == [{"payroll"}, {"handbook"}, set()]
    assert "takes an e-mail address" in (await cli("library", "search", "x", "--as", "Ann Lee")).err


async def test_doctor_names_each_id_that_does_not_exist(bot, cli, one_library, payroll, tmp_path):
    here, group = await bot.chat.set_up("help", ["ann"]), bot.chat.role("ann")
    wrong = [f"{id[:-3]}77{n}" for n, id in enumerate((here, bot.chat.user_id("ann"), group))]
    await add(one_library, payroll, audience=ACL.of(group, wrong[2]))
    text = f"[{here}]\nhandover = '{wrong[1]}'\n[{wrong[0]}]\nhandover = '{group}'"
    ran = await cli("doctor", env={"FOOTNOTE_CHANNELS_FILE": channels_file(tmp_path, text)})
    assert sorted(re.findall(r"FAIL  Ids: \[?(\w+)", ran.out)) == sorted(wrong)


async def test_doctor_names_the_step_for_a_support_channel_with_outsiders(
    one_bot, cli, one_library, handbook, tmp_path
):
    await add(one_library, handbook)
    channel = await one_bot.chat.set_up("help", ["ann"], is_ext_shared=True)
    env = {"FOOTNOTE_CHANNELS_FILE": channels_file(tmp_path, f"[{channel}]\nsupport = true")}
    assert re.search(r"FAIL  Support: .* handbook.*--audience public", (await cli("doctor", env=env)).out)
    await cli("library", "add", "handbook", "--audience", "public")
    assert "FAIL  Support" not in (await cli("doctor", env=env)).out


async def test_a_worker_that_lacks_the_library_tells_the_asker_and_the_operator(one_bot, cli, handbook, caplog):
    await cli("library", "add", "handbook")
    await one_bot.stop()
    for file in Settings().data_dir.glob("library.db*"):
        file.unlink()
    await one_bot.start()
    assert UNREACHABLE in one_bot.texts(await one_bot.ask("parental leave"))[0]
    assert re.search("lacks handbook.*FOOTNOTE_LIBRARY_URL", (await cli("doctor")).out)
    assert "no longer expected" in (await cli("library", "remove", "handbook")).out
    await one_bot.start()
    assert UNREACHABLE not in one_bot.texts(await one_bot.ask("parental leave"))[0]


@pytest.mark.parametrize("change", ["edited", "withdrawn", "removed"])
async def test_a_passage_that_goes_leaves_memory_and_stored_traces(one_bot, one_library, payroll, handbook, change):
    await add(one_library, write(payroll, HANDBOOK))
    one_bot.script = librarian
    other, question = await one_bot.ask("espresso"), await one_bot.ask(f"{PAY}, vacation, VPN")
    one_bot.script = lambda asked: "As I said, it is 91,300." if asked.question == "again?" else "Hello there."
    one_bot.provider.verifier = comparer  # the usual one would rest the figure on any document that is at hand
    for text in ("again?", "hi?"):
        await one_bot.follow(question, text)
    if change == "removed":
        await remove(one_library, (await one_library.collections())[0])
    else:
        write(payroll, {"bands.md": "Ask your manager." if change == "edited" else ""})
        await resync(one_library)
    await one_bot.follow(question, "and now?")
    assert "91,300" not in str(one_bot.asked[-1].messages) and "Hello there" in str(one_bot.asked[-1].messages)
    await reconcile(one_bot.services.records, one_library)
    if change == "edited":  # the answer's claim is kept until it has been checked against the new text
        await rechecked(one_bot, one_library)
    assert "91,300" not in await one_bot.stored() and "bands.md" not in await found(one_library, PAY)
    await one_bot.follow(other, "and now?")
    assert ("descaled" in str(one_bot.asked[-1].messages)) == (change != "removed")


async def test_a_running_worker_follows_the_library_by_itself(one_bot, one_library, payroll, monkeypatch):
    monkeypatch.setattr("agent_core.features.library.consistency.POLL_SECONDS", 0.02)
    monkeypatch.setattr("agent_core.features.library.consistency.REST_SECONDS", 0)
    await add(one_library, payroll)
    await one_bot.start()
    assert await leaks(one_bot, one_bot.chat.mention(PAY))
    await remove(one_library, (await one_library.collections())[0])
    async with asyncio.timeout(20):
        while "91,300" in await one_bot.stored():
            await asyncio.sleep(0.02)


async def test_passages_that_the_last_release_remembered_obey_the_audience_too(one_bot, one_library, payroll):
    await add(one_library, payroll)
    one_bot.script = librarian
    question = await one_bot.ask(PAY)
    await one_bot.as_last_release_stored()
    one_bot.script = lambda asked: "Fine."
    await one_bot.follow(question, "and now?")
    assert "91,300" in str(one_bot.asked[-1].messages)
    await set_audience(one_library, "payroll", ACL.of("S0HR"))
    await one_bot.follow(question, "and then?")
    assert "91,300" not in str(one_bot.asked[-1].messages)


async def test_passages_that_the_last_release_stored_are_guarded_and_leave_with_their_document(
    one_bot, one_library, payroll
):
    await add(one_library, write(payroll, HANDBOOK))
    one_bot.script = librarian
    question = await one_bot.ask(PAY)
    await one_bot.as_last_release_stored()
    one_bot.script = lambda asked: "Done." if asked.results else Use("web_search", query="91,300 euros")
    await one_bot.hears(one_bot.chat.say("look it up", question.thread))
    [request] = await until(lambda: [post for post in one_bot.chat.posts(question.thread) if "deny" in post.buttons])
    await one_bot.does(one_bot.chat.press(request, "deny"))
    await reconcile(one_bot.services.records, one_library)
    assert "91,300" in await one_bot.stored() and not one_bot.world.requests
    (payroll / "bands.md").unlink()
    await resync(one_library)
    await reconcile(one_bot.services.records, one_library)
    assert "91,300" not in await one_bot.stored()


async def test_a_restricted_folder_that_is_renamed_does_not_enter_the_collection_around_it(cli, one_library, tmp_path):
    wiki = write(tmp_path / "wiki", HANDBOOK | {"hr/bands.md": SALARIES["bands.md"]})
    await cli("library", "add", "wiki")
    await cli("library", "add", "wiki/hr", "--audience", "S0HR")
    (wiki / "hr").rename(wiki / "people")
    assert "add NEW-PLACE --name hr" in (await cli("library", "sync", "wiki")).out
    shared = {("wiki", name) for name in HANDBOOK}
    assert {("wiki", "leave.md")} <= await usable(one_library) <= shared
    assert "Audience: S0HR" in (await cli("library", "add", "wiki/people", "--name", "hr")).out
    write(wiki, {"new.md": "Vacation in August."})
    assert (await cli("library", "sync")).code == 0
    assert await usable(one_library) - shared == {("wiki", "new.md")}


async def test_a_removed_collection_comes_back_as_narrow_under_a_new_name_or_from_a_new_place(cli, payroll, tmp_path):
    env = {"FOOTNOTE_CHANNELS_FILE": channels_file(tmp_path, "[C1]\nlibrary = ['payroll', '*']")}
    await cli("library", "add", "payroll", "--audience", "S0HR", env=env)
    await cli("library", "remove", "payroll")
    assert "Searched only in C1" in (await cli("library", "add", "payroll", "--name", "pay")).out
    await cli("library", "remove", "pay")
    payroll.rename(tmp_path / "moved")
    assert "Audience: S0HR" in (await cli("library", "add", "moved", "--name", "pay")).out


async def test_a_worker_that_runs_on_with_an_old_file_does_not_undo_restrict(one_library, cli, payroll, tmp_path):
    await add(one_library, payroll)
    one, two = (f"[{channel}]\nlibrary = ['payroll']\n" for channel in ("C1", "C2"))
    with Library(Settings(channels_file=write(tmp_path, {"old.toml": one}) / "old.toml")) as stale:
        await stale.listing()
        await cli("library", "restrict", env={"FOOTNOTE_CHANNELS_FILE": channels_file(tmp_path, one + two)})
        assert not await usable(stale, "C2")
    assert await usable(one_library, "C2")


async def test_why_shows_a_passages_links_as_their_words(one_bot, one_library, tmp_path):
    text = "Everyone gets [11 local holidays](https://hr.example/days_(2026)) and **27 days** off.\n"
    await add(one_library, write(tmp_path / "leave", {"days.md": text}))
    one_bot.script = lambda asked: "Everyone gets 11 local holidays [1]." if asked.results else librarian(asked)
    await one_bot.follow(await one_bot.ask("holidays"), "why")
    assert "Everyone gets 11 local holidays and 27 days off." in one_bot.chat.private_posts("ann")[-1].text


async def test_the_offer_comes_only_for_questions_that_the_documents_bear_on(one_library):
    await add(one_library, Path(__file__).parents[2] / "benchmarks/approvals/handbook.md", embed=True)
    wanted = ["How much vacation do we get?", "what's the per diem", "my VPN shows ERR-4471", "Can I expense a desk?"]
    others = ["What is 15% of 240?", "What time is it in Tokyo?", "Who won the World Cup last year?", "thanks!"]
    offered = [
        question
        for question in wanted + others
        if await would_find_more(one_library, Readers(), Readers(is_operator=True), [question])
    ]
    assert len(offered) >= 3 and {*offered} <= {*wanted}


async def test_the_private_answer_has_the_threads_messages_and_files(bot, one_library, payroll):
    await add(one_library, payroll, audience=ACL.of(bot.chat.role("ann")))
    remark = await bot.hears(bot.chat.say("We want to hire Priya", user="bob"))
    await bot.ask(f"is this a {PAY}?", thread=remark.thread, files=[("offer.txt", "text/plain", b"Offer: 77,777")])
    await bot.does(bot.chat.press(offers(bot)[0], "private"))
    assert all(words in str(bot.asked[-1].body) for words in ("77,777", "Priya", "search_library"))


async def test_a_new_audience_lifts_no_restriction_and_holds_however_the_origin_is_spelt(cli, payroll, tmp_path):
    env = {"FOOTNOTE_CHANNELS_FILE": channels_file(tmp_path, "[C1]\nlibrary = ['payroll']")}
    await cli("library", "add", "payroll", "--audience", "public", env=env)
    (tmp_path / "link").symlink_to(payroll)
    for origin, audience in (("payroll", "team"), ("link", "S0HR1")):
        shown = (await cli("library", "add", origin, "--name", "payroll", "--audience", audience)).out
        assert f"Audience: {audience}." in shown and "Searched only in C1." in shown


async def test_why_works_for_a_later_answer_once_a_passage_has_gone(one_bot, one_library, payroll):
    await add(one_library, write(payroll, HANDBOOK))
    one_bot.script = librarian
    question = await one_bot.ask(PAY)
    write(payroll, {"bands.md": "Ask your manager."})
    await resync(one_library)
    one_bot.script = lambda asked: "42."
    for text in ("six times seven?", "why"):
        await one_bot.follow(question, text)
    assert "without using a tool" in one_bot.chat.private_posts("ann")[-1].text


@pytest.mark.parametrize("is_narrowed", [False, True])
async def test_research_that_starts_again_keeps_its_findings_only_if_it_may_still_read_them(
    one_bot, one_library, payroll, is_narrowed
):
    await add(one_library, payroll)
    writing_report = asyncio.Event()

    def script(asked):
        if "investigate" not in asked.tools:
            return librarian(asked)
        if not asked.results:
            return Use("investigate", questions=[PAY])
        return Say("The report.", hold=None if writing_report.is_set() else writing_report)

    one_bot.script = script
    await one_bot.chat.mention("research: pay")
    await until(lambda: any("investigate" in asked.tools and asked.results for asked in one_bot.asked))
    await one_bot.stop()
    if is_narrowed:
        await set_audience(one_library, "payroll", ACL.of("S0HR"))
    writing_report.set()
    one_bot.asked.clear()
    await one_bot.start()
    await one_bot.idle()
    assert bool(TRACES.search(str([asked.messages for asked in one_bot.asked]))) != is_narrowed
    assert any("investigate" not in asked.tools for asked in one_bot.asked) == is_narrowed
