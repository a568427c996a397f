"""Issues and discussions, from the stand-in into a library."""

from contextlib import aclosing
from datetime import UTC, datetime

import pytest

from agent_core.retrieval.connectors.github import GitHubConnector, client
from agent_core.retrieval.types import LibraryError
from agent_core.settings import Settings
from tests.retrieval.handbook import add, dates, documents, notes, resync
from tests.retrieval.services.syncing import library_with
from tests.standins.github import running_github

TABS = pytest.mark.parametrize("tab", ["issues", "discussions"])


@pytest.fixture
async def github():
    async with running_github() as github:
        yield github


@pytest.fixture
def widgets(github):
    return github.repository("Acme/Widgets")


@pytest.fixture
def library(github):
    with library_with(**github.settings) as library:
        yield library


def threads(repository, tab, count):
    start = repository.issue if tab == "issues" else repository.discussion
    return [start(f"Thread {number}") for number in range(1, count + 1)]


async def numbers(library):
    return {name.partition("-")[0] for name in await documents(library)}


async def passages(library, number):
    [collection] = await library.collections()
    names = [name for name in await library.titles(collection.name) if name.startswith(f"{number}-")]
    return await library.document(collection.name, "".join(names))


async def text(library, number):
    return "\n".join(each.text for each in await passages(library, number))


async def test_an_issue_is_read_with_its_facts_and_each_comment_links_to_itself(github, widgets):
    issue = widgets.issue("Crash on start", "It crashes.", labels=["bug", "ui"])
    first, spam, last = issue.comment("Clear the cache."), issue.comment("Buy pills."), issue.comment("Fixed.", None)
    spam.edit(is_hidden=True)
    issue.edit(closed_as="not_planned")
    widgets.pull_request("Fix the crash").comment("Looks good.")
    with library_with(github_url=github.url) as library:
        await add(library, widgets.issues_url)
        read = await passages(library, 1)
        assert [*(await dates(library)).values()] == ["2024-03-01"]
        assert await library.titles("widgets-issues") == {"1-in-1000": "Crash on start"}
    facts = "Issue #1, closed as not planned. Opened by ann on 2024-03-01. Labels: bug, ui."
    assert read[0].text == f"Crash on start\n{facts}\nIt crashes."
    assert [(each.place, each.link) for each in read[1:]] == [
        ("Crash on start > Comment by bob on 2024-03-01", f"{issue.url}#issuecomment-{first.id}"),
        ("Crash on start > Comment by ghost on 2024-03-01", f"{issue.url}#issuecomment-{last.id}"),
    ]


async def test_a_discussions_answer_comes_first_and_every_page_of_replies_is_read(library, widgets):
    discussion = widgets.discussion("How?", labels=["help"])
    deleted, hidden, answer = (discussion.comment(body, "cy") for body in ("Oops.", "Spam.", "Like this."))
    deleted.reply("Still here.")
    deleted.delete()
    hidden.edit(is_hidden=True)
    answer.edit(is_answer=True)
    for number in range(3):
        answer.reply(f"Thanks {number}.")
    await add(library, widgets.discussions_url)
    opening, *rest = await passages(library, 1)
    assert "Discussion #1 in Q&A, open. Opened by ann on 2024-03-01. Labels: help." in opening.text
    assert [each.text.replace(" on 2024-03-01\n", ": ") for each in rest] == [
        "Accepted answer by cy: Like this.",
        *(f"Reply to cy by bob: Thanks {number}." for number in range(3)),
        "Reply to ghost by bob: Still here.",
    ]
    assert rest[0].link == f"{discussion.url}#discussioncomment-{answer.id}"


async def test_a_reply_that_becomes_the_answer_moves_to_the_front(library, widgets):
    reply = widgets.discussion("How?").comment("No idea.").reply("Like this.", "cy")
    await add(library, widgets.discussions_url)
    reply.is_answer = True
    await resync(library)
    assert [each.text.split(" by ")[0] for each in await passages(library, 1)][1:] == ["Accepted answer", "Comment"]


@TABS
async def test_changed_comments_are_noticed_and_an_unchanged_sync_downloads_none(github, library, widgets, tab):
    first, second, third = threads(widgets, tab, 3)
    edited, deleted = [first.comment(f"Remark {n}.") for n in range(3)][-1], second.comment("Remark, a password.")
    if tab == "discussions":
        edited = [edited.reply(f"Remark {n}.") for n in range(3)][-1]
    third.comment("Remark that stays.")
    await add(library, f"{widgets.url}/{tab}")
    edited.edit(body="Remark, corrected.")
    deleted.delete()
    github.log.clear()
    assert str(await resync(library)) == "2 documents changed"
    assert "corrected" in await text(library, 1) and "password" not in await text(library, 2)
    assert "that stays" not in str(github.log)
    github.log.clear()
    assert str(await resync(library)) == "nothing changed"
    assert "Remark" not in str(github.log)


async def test_an_edit_that_is_listed_late_is_still_noticed(github, library, widgets):
    github.clock.now = datetime.now(UTC)
    late = widgets.issue("One").comment("Old.")
    widgets.issue("Two").comment("Newest.")
    await add(library, widgets.issues_url)
    late.body, late.updated_at = "Corrected.", widgets.threads[2].updated_at
    assert str(await resync(library)) == "1 document changed"


async def test_a_sync_that_was_cut_short_repeats_nothing_and_misses_no_edit(github, library, widgets):
    first, second = (each.comment("Old.") for each in threads(widgets, "issues", 2))
    github.fail("/2/comments", 401)
    assert "GITHUB_TOKEN" in (await add(library, widgets.issues_url)).collection.failure
    first.edit(body="New.")
    second.edit(body="Newer.")
    assert str(await resync(library)) == "1 document added, 1 document changed"


async def test_an_edit_whose_download_failed_is_fetched_at_the_next_sync(github, library, widgets):
    comment = threads(widgets, "issues", 2)[0].comment("Old.")
    await add(library, widgets.issues_url)
    comment.edit(body="New.")
    github.fail("/1/comments", 502, times=3)
    await resync(library)
    assert "Old." in await text(library, 1) and "Thread 1: Its comments could not be read" in await notes(library)
    await resync(library)
    assert "New." in await text(library, 1)


async def test_when_too_many_comments_changed_to_list_them_all_are_read_again(github, library, widgets):
    comment = widgets.issue("One").comment("Old.")
    await add(library, widgets.issues_url)
    comment.edit(body="New.")
    github.fail("issues/comments", 422)
    assert str(await resync(library)) == "1 document changed"
    await resync(library)
    github.log.clear()
    await resync(library)
    assert "New." not in str(github.log)


async def test_deleted_transferred_and_converted_issues_go_and_a_renamed_repository_stays(github, library, widgets):
    deleted, transferred, converted, _ = threads(widgets, "issues", 4)
    await add(library, widgets.issues_url)
    deleted.delete()
    transferred.transfer(github.repository("acme/secrets", private=True))
    converted.kind = "discussions"
    widgets.rename("other/gadgets")
    await resync(library)
    assert await numbers(library) == {"4"}
    assert (await passages(library, 4))[0].url == "https://github.com/other/gadgets/issues/4"


async def test_an_issue_that_moves_while_it_is_read_brings_nothing_from_its_new_repository(github, library, widgets):
    moving, _ = threads(widgets, "issues", 2)
    moving.comment("Harmless.")
    github.before("/1/comments", lambda: moving.transfer(github.repository("acme/secrets", private=True)))
    await add(library, widgets.issues_url)
    assert await numbers(library) == {"2"}


@pytest.mark.parametrize(("tab", "second_page"), [("issues", "page=2"), ("discussions", "query Comments")])
async def test_changes_during_a_listing_make_nothing_else_look_deleted(github, library, widgets, tab, second_page):
    github.has_cursors = False
    first, second, *_, last = threads(widgets, tab, 5)
    for _ in range(3):
        second.comment("More.")
    await add(library, f"{widgets.url}/{tab}")
    github.before(second_page, lambda: (first.delete(), last.edit()))
    await resync(library)
    assert 1 not in widgets.threads and await numbers(library) >= {*"2345"}


async def test_a_listing_that_fails_deletes_nothing(github, library, widgets):
    threads(widgets, "issues", 3)
    await add(library, widgets.issues_url)
    circle = {"Link": f'<{github.url}/repos/acme/widgets/issues?page=2>; rel="next"'}
    for status, body, headers in [(404, None, None), (502, None, None), (200, [{"id": 1}], None), (200, [], circle)]:
        github.fail("page=2", status, body, headers, times=3)
        assert "GitHub" in (await resync(library)).collection.failure
        assert await numbers(library) == {*"123"}
        github.recover()


async def test_a_partial_graphql_reply_deletes_nothing(github, library, widgets):
    *_, last = threads(widgets, "discussions", 3)
    await add(library, widgets.discussions_url)
    github.broken.add(last)
    assert "SERVICE_UNAVAILABLE" in (await resync(library)).collection.failure
    endless = {"nodes": [], "pageInfo": {"hasNextPage": True, "endCursor": None}}
    for data in (None, {"repository": None}, {"repository": {"discussions": endless}}):
        github.fail("graphql", 200, {"data": data})
        assert "GitHub" in (await resync(library)).collection.failure
    assert await numbers(library) == {*"123"}


async def test_what_is_turned_off_or_gone_is_dropped_but_an_expired_token_drops_nothing(github, library, widgets):
    widgets.issue("One")
    await add(library, widgets.issues_url)
    token, github.token = github.token, "another"
    failure = (await resync(library)).collection.failure
    assert "Set GITHUB_TOKEN" in failure and token not in failure and await numbers(library)
    github.token, widgets.has_issues = token, False
    assert "turned off" in (await resync(library)).collection.failure and not await numbers(library)
    widgets.has_issues = True
    assert (await resync(library)).added
    github.repositories.clear()
    assert "HTTP 404" in (await resync(library)).collection.failure and not await numbers(library)


async def test_without_a_token_discussions_and_private_issues_ask_for_one(github, widgets):
    with library_with(github_url=github.url) as library:
        for address in (widgets.discussions_url, github.repository("acme/secrets", private=True).issues_url):
            with pytest.raises(LibraryError, match=r"(?i)set GITHUB_TOKEN"):
                await add(library, address)


@pytest.mark.parametrize("kind", ["primary", "secondary", "429", "graphql"])
async def test_a_rate_limit_is_waited_out_and_one_that_lasts_drops_nothing(github, library, widgets, kind, monkeypatch):
    monkeypatch.setattr(client, "UNSTATED_WAIT", 0.001)
    widgets.discussion("One", 'It said {"errors": [{"type": "RATE_LIMITED"}]}, a rate limit.')
    call = "graphql" if kind == "graphql" else "repos"
    github.throttle(call, kind, times=2)
    assert (await add(library, widgets.discussions_url)).added == 1
    github.throttle(call, kind, times=8)
    assert "keeps limiting" in (await resync(library)).collection.failure
    assert await numbers(library) == {"1"}


@TABS
async def test_a_companys_own_server_is_called_under_its_own_paths(tab):
    async with running_github(is_server=True) as server:
        widgets = server.repository("acme/widgets")
        threads(widgets, tab, 3)
        with library_with(**server.settings) as library:
            collection = (await add(library, f"{widgets.url}/{tab}")).collection
            assert await numbers(library) == {*"123"}
    async with running_github() as other, aclosing(GitHubConnector(collection, Settings(**other.settings))) as reader:
        [check] = await reader.check()
    assert f"FOOTNOTE_GITHUB_URL={server.url}" in check.detail and not other.log
