"""The Notion connector, through its real client."""

import json
import random
import sys
import traceback
from collections import Counter
from contextlib import aclosing
from uuid import UUID

import pytest

from agent_core.access import ACL
from agent_core.documents.readers import parse
from agent_core.retrieval.connectors import collection_at
from agent_core.retrieval.connectors.base import OriginClosed, OriginDown
from agent_core.retrieval.connectors.notion import NotionConnector
from agent_core.retrieval.connectors.notion.client import NotionApi
from agent_core.settings import Settings
from tests.retrieval.handbook import add, documents, resync, search
from tests.retrieval.services.syncing import library_with
from tests.standins.backlot import backlot
from tests.standins.notion import TOKEN, column, mention, notion, rich, span
from tests.standins.openapi import Specification


class Mirror:
    """Keeps what the connector yields as a sync does, without the cost of an index."""

    def __init__(self, address, **settings):
        self.settings = Settings(**settings)
        self.collection = collection_at(address, self.settings)
        self.versions, self.found, self.data, self.waits = {}, {}, {}, []

    def connector(self):
        return aclosing(NotionConnector(self.collection, self.settings, self.waits.append))

    async def sync(self, stop_after=None):
        """The titles of the documents."""
        met, self.found = set(), {}
        async with self.connector() as connector, aclosing(connector.documents({**self.versions})) as fetched:
            async for each in fetched:
                assert each.name not in met
                met.add(each.name)
                if not each.bookmark:
                    if len(self.found) == stop_after:
                        return None
                    self.found[each.name] = each
                    if self.versions.get(each.name) != each.version:
                        self.data[each.name] = await each.download()
                self.versions[each.name] = each.version
        self.versions = {name: self.versions[name] for name in met}
        return {each.title for each in self.found.values()}

    def text(self, id):
        return parse(self.found[id].read_as, self.data[id]).text

    async def check(self):
        async with self.connector() as connector:
            return await connector.check()


@pytest.fixture(autouse=True)
def unpaced(monkeypatch):
    monkeypatch.setattr(NotionApi, "interval", 0)


@pytest.fixture
async def workspace():
    async with notion() as workspace:
        yield workspace


@pytest.fixture
def root(workspace):
    return workspace.page("Handbook", "Everyone has 27 days of leave.", shared=True)


@pytest.fixture
def mirror(workspace, root):
    return Mirror(root.url, **workspace.settings)


@pytest.fixture
def tree(workspace, root):
    """Pages in every kind of place, by their titles. All were last edited a while ago."""
    toggle = workspace.block(root, "toggle", "More")
    left = workspace.block(workspace.block(toggle, "column_list"), "column")
    tasks = workspace.database("Tasks", "What we do next.", parent=root)
    row = workspace.page("Row", "Buy milk.", parent=tasks)
    workspace.page("VPN", "Use WireGuard.", parent=root)
    workspace.page("In a column", "Descale on Fridays.", parent=left)
    workspace.page("Below a row", "Oat milk.", parent=row)
    workspace.page("In a wiki", parent=workspace.database("Nested", parent=tasks))
    workspace.wait()
    return {each.title: each for each in workspace.items.values() if each.title}


# What is in a collection


async def test_pages_in_toggles_columns_and_databases_are_found_without_search(workspace, tree, mirror):
    for each in tree.values():
        each.in_search = False
    assert await mirror.sync() == tree.keys()
    deepest = mirror.found[tree["Below a row"].id]
    assert deepest.ancestors == (tree["Handbook"].id, tree["Tasks"].id, tree["Row"].id)
    assert (deepest.url, str(deepest.date)) == (tree["Below a row"].url, "2026-07-01")
    assert [*mirror.found.values()][-1].total == len(tree)


async def test_a_database_can_be_the_root_and_nothing_above_it_is_an_ancestor(workspace, tree):
    mirror = Mirror(tree["Tasks"].url, **workspace.settings)
    assert await mirror.sync() == {"Tasks", "Row", "Below a row", "Nested", "In a wiki"}
    assert mirror.found[tree["Row"].id].ancestors == (tree["Tasks"].id,)
    assert "What we do next." in mirror.text(tree["Tasks"].id)


async def test_nothing_of_another_page_gets_into_a_page_that_refers_to_it(workspace, root, mirror):
    secret = workspace.page("Secret merger", "Secret terms", shared=True)
    salaries = workspace.database("Secret salaries", shared=True)
    workspace.page("Secret row", parent=salaries)
    original = workspace.block(secret, "synced_block", synced_from=None)
    workspace.block(original, "paragraph", "Secret synced text")
    workspace.page("Secret synced page", parent=original)
    workspace.block(root, "synced_block", synced_from={"type": "block_id", "block_id": original.dashed})
    workspace.block(root, "link_to_page", page_id=secret.dashed)
    workspace.block(root, "paragraph", [span("See "), mention(secret)])
    workspace.linked_view(root)
    workspace.linked_view(root, salaries)
    workspace.page("Narrower", parent=root)
    root.properties["Deal"] = column("relation", [{"id": secret.dashed}])
    root.properties["Pay"] = column("rollup", {"type": "array", "array": [column("title", rich("Secret row"))]})

    assert await mirror.sync() == {"Handbook", "Narrower", "Untitled"}
    assert not any(b"Secret" in data for data in mirror.data.values())
    assert "Narrower" not in mirror.text(root.id)
    assert "[block synced from another page: not read]\n[link to a page]\nSee [link to a page]" in mirror.text(root.id)
    assert not workspace.downloads() & {secret.id, original.id}


async def test_a_page_with_its_own_audience_is_left_out_of_the_collection_above(workspace, tree):
    with library_with(**workspace.settings) as library:
        await add(library, tree["Row"].url, audience=ACL.of("C1"))
        await add(library, tree["Handbook"].url)
        assert {*(await library.titles("notion-row")).values()} == {"Row", "Below a row"}
        assert {*(await library.titles("notion-handbook")).values()} == tree.keys() - {"Row", "Below a row"}


async def test_pages_and_blocks_may_nest_deeper_than_python_can(workspace, root, mirror):
    page = block = root
    for depth in range(100):
        page = workspace.page(f"Page {depth}", parent=page, in_search=False)
        block = workspace.block(block, "bulleted_list_item", f"Item {depth}")
    await Mirror(page.url, **workspace.settings).sync()  # imports need more room than the walk
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(traceback.extract_stack()) + 90)
    try:
        assert len(await mirror.sync()) == 101
    finally:
        sys.setrecursionlimit(limit)
    assert "Item 99" in mirror.text(root.id)


async def test_rows_past_the_limit_of_a_query_are_read_in_windows(workspace, root, mirror):
    tasks, workspace.query_limit = workspace.database("Tasks", parent=root), 4
    for number in range(11):
        workspace.page(f"Row {number}", parent=tasks)
        workspace.wait(0.35)
    assert len(await mirror.sync()) == 13
    for number in range(5):
        workspace.page(f"Imported {number}", parent=tasks)
    with pytest.raises(OriginDown, match="single minute"):
        await mirror.sync()


# Changes


async def test_a_sync_stores_pages_that_link_to_their_headings_and_then_follows_changes(workspace, root, tree):
    heading = workspace.block(root, "heading_1", "Parents")
    workspace.block(root, "paragraph", "New parents get 18 weeks.")
    workspace.wait()
    with library_with(**workspace.settings) as library:
        assert (await add(library, root.url)).added == len(tree)
        best, *_ = await search(library, "18 weeks")
        assert (best.title, best.link, best.date) == ("Handbook", f"{root.url}#{heading.id}", "2026-07-01")

        workspace.log.clear()
        assert str(await resync(library)) == "nothing changed"
        assert not workspace.downloads()

        workspace.edit(tree["VPN"], "Use Tailscale.")
        tree["Below a row"].in_trash = True
        assert str(await resync(library)) == "1 document changed, 1 document removed"
        assert workspace.downloads() == {tree["VPN"].id}

        root.shared = False
        assert "choose Connections" in (await resync(library)).collection.failure
        assert not await documents(library)


async def test_a_second_edit_in_the_same_minute_is_not_missed(workspace, root, mirror):
    await mirror.sync()
    workspace.edit(root, "Now 30 days.")
    workspace.wait()
    await mirror.sync()
    assert "Now 30 days." in mirror.text(root.id)


async def test_a_change_that_leaves_no_trace_is_found_after_a_week(workspace, root, tree, mirror):
    await mirror.sync()
    root.children[0].content["rich_text"] = rich("Now 30 days.")
    workspace.page("Unannounced", parent=root, in_search=False)
    workspace.wait(7 * 24 * 60)
    assert "Unannounced" in await mirror.sync()
    assert "Now 30 days." in mirror.text(root.id)


async def test_a_new_page_is_found_by_search_alone_or_by_its_parents_edit_time_alone(workspace, root, tree, mirror):
    empty = workspace.block(root, "toggle", "Empty")
    workspace.wait()
    await mirror.sync()
    workspace.page("Searched", parent=empty)
    workspace.database("Searched too", parent=root)
    workspace.page("Listed", parent=tree["VPN"], in_search=False)
    tree["VPN"].edited = workspace.now
    assert await mirror.sync() - tree.keys() == {"Searched", "Searched too", "Listed"}


async def test_pages_that_leave_are_gone_though_search_and_edit_times_show_nothing(workspace, root, tree, mirror):
    outside = workspace.page("Outside", shared=True)
    await mirror.sync()
    workspace.search_lags()
    workspace.move(tree["VPN"], outside)
    workspace.move(tree["In a column"].parent.parent.parent, outside)
    tree["Row"].is_archived, tree["Nested"].shared = True, False
    assert await mirror.sync() == {"Handbook", "Tasks"}


async def test_a_page_that_moves_inside_stays_and_gets_its_new_ancestors(workspace, root, tree, mirror):
    await mirror.sync()
    workspace.search_lags()
    workspace.move(tree["VPN"], tree["Row"])
    root.edited = workspace.now
    workspace.log.clear()
    assert await mirror.sync() == tree.keys()
    assert mirror.found[tree["VPN"].id].ancestors == (root.id, tree["Tasks"].id, tree["Row"].id)
    assert tree["VPN"].id not in workspace.downloads()


async def test_a_property_that_changes_without_an_edit_is_updated(tree, mirror):
    await mirror.sync()
    tree["Row"].properties["Late"] = column("formula", {"type": "string", "string": "yes"})
    await mirror.sync()
    assert "Late: yes\nBuy milk." in mirror.text(tree["Row"].id)


async def test_a_killed_sync_repeats_only_the_page_that_it_was_reading(workspace, tree, mirror):
    await mirror.sync(stop_after=3)
    before = workspace.downloads()
    workspace.log.clear()
    assert await mirror.sync() == tree.keys()
    assert len(before & workspace.downloads()) <= 1


async def compare(count, seed):
    """Sync random workspaces between random changes. Counts pages by (it was read, it lies below the root)."""
    pick, outcomes = random.Random(seed), Counter()
    for _ in range(count):
        async with notion() as workspace:
            workspace.batch = 20
            root = workspace.page("Root", shared=True)
            workspace.page("Outside", shared=True)
            mirror = Mirror(root.url, **workspace.settings)
            for _ in range(4):
                workspace.search_lags(lags := pick.random() < 0.4)
                for _ in range(8):
                    _change(workspace, pick)
                workspace.wait(pick.choice([0, 10, 10]))
                await mirror.sync()
                for item in (each for each in workspace.items.values() if not each.is_block):
                    above = [*item.lineage()]
                    is_inside = root in above and not item.is_trashed and all(each.is_visible for each in above)
                    outcomes[item.id in mirror.found, is_inside] += 1
                    if fetched := mirror.found.get(item.id):
                        assert fetched.ancestors == tuple(each.id for each in above[:0:-1] if not each.is_block)
                    else:
                        assert lags or not is_inside
    return outcomes


def _change(workspace, pick):
    """Moving a page may leave edit times alone. Changing a page's own blocks does not."""
    items = [*workspace.items.values()]
    item, target, action = pick.choice(items[2:] or [None]), pick.choice(items), pick.random()
    takes_blocks = target.type != "child_database"
    if action < 0.35 or not item:
        workspace.page("Page", parent=target)
    elif action < 0.45:
        workspace.database("Database", parent=target)
    elif action < 0.65 and takes_blocks:
        workspace.block(target, "toggle", "Toggle")
    elif action < 0.9 and item not in target.lineage() and (takes_blocks or not item.is_block):
        workspace.move(item, target)
        if item.is_block:
            next(each for each in target.lineage() if not each.is_block).edited = workspace.now
    elif not item.is_block and pick.random() < 0.5:
        item.in_trash = not item.in_trash
    elif not item.is_block:
        item.shared = None if item.shared is False else False


async def test_only_true_descendants_are_read_in_random_workspaces():
    outcomes = await compare(3, seed=1)
    assert outcomes[True, True] and outcomes[False, False] and not outcomes[True, False]


# Content


async def test_blocks_keep_their_meaning_and_text_is_never_markup(workspace, root, mirror):
    block, hostile = workspace.block, "<script>x</script> &amp; ~~y~~ <!-- é"
    block(root, "paragraph", [span(hostile), span(" was "), span("25 ", strikethrough=True), span("27")])
    block(block(root, "numbered_list_item", "Third", list_start_index=3), "to_do", "Done", checked=True)
    block(root, "numbered_list_item", [span("Form", "https://example.com/?a=1&copy=2")])
    block(root, "code", "if a:\n    </pre>", caption=rich("A check"))
    table = block(root, "table", has_column_header=True)
    block(table, "table_row", cells=[rich("Plan"), rich("Price")])
    block(table, "table_row", cells=[rich("</td>Pro"), rich("9")])
    block(root, "pdf", file={"url": "https://files.example.com/signed"}, caption=rich("The lease"))
    block(block(root, "toggle", "AI", withholds_children=True), "paragraph", "Withheld")
    block(root, "hologram")
    await mirror.sync()
    assert mirror.text(root.id).splitlines()[2:] == [
        f"{hostile} was [crossed out: 25] 27",
        "3. Third",
        "  ☒ Done",
        "4. Form <https://example.com/?a=1&copy=2>",
        "if a:",
        "    </pre>",
        "A check",
        "Plan | Price",
        "</td>Pro | 9",
        "[file: not read]",
        "The lease",
        "AI",
        "[block: not read]",
        "[block: not read]",
    ]


async def test_a_row_has_its_properties(workspace, root, mirror):
    values = [
        ("checkbox", False, "☐"),
        ("created_by", {"object": "user", "name": "Bo"}, "Bo"),
        ("date", {"start": "2026-03-01", "end": "2026-03-04", "time_zone": None}, "2026-03-01 to 2026-03-04"),
        ("email", "ann@example.com", "ann@example.com"),
        ("files", [{"name": "a.pdf", "file": {"url": "https://example.com/signed"}}], '[file "a.pdf": not read]'),
        ("formula", {"type": "number", "number": 1.5}, "1.5"),
        ("hologram", {}, "[property: not read]"),
        ("multi_select", [{"name": "Red"}, {"name": "Blue"}], "Red, Blue"),
        ("number", 0, "0"),
        ("people", [{"object": "user", "name": "Ann"}, {"object": "user"}], "Ann, (no name)"),
        ("place", {"lat": 1, "lon": 2, "name": "Office", "address": "1 Main St"}, "Office, 1 Main St"),
        ("relation", [{"id": root.dashed}], f"https://www.notion.so/{root.id}"),
        ("rich_text", rich("<b>Soon"), "<b>Soon"),
        ("rollup", {"type": "number", "number": 5}, "[rollup: not read]"),
        ("select", None, ""),
        ("status", {"name": "Done"}, "Done"),
        ("unique_id", {"prefix": "TASK", "number": 7}, "TASK-7"),
        ("verification", {"state": "verified"}, "verified"),
    ]
    properties = {kind: column(kind, value) for kind, value, _ in values}
    row = workspace.page("Launch", parent=workspace.database("Tasks", parent=root), properties=properties)
    await mirror.sync()
    assert mirror.text(row.id).splitlines()[1:] == [f"{kind}: {shown}" for kind, _, shown in values if shown]


# Failures


async def test_rate_limits_and_overload_are_waited_out(workspace, mirror):
    workspace.throttles = [429, 529, 529, 529, 529]
    assert await mirror.sync() == {"Handbook"}
    assert sum("rate limit" in each for each in mirror.waits) == 5


@pytest.mark.parametrize(
    ("pattern", "reply"),
    [
        ("/search", 503),
        ("/children", 429),
        ("/databases/", 500),
        ("/query", 502),
        ("/children empty", 400),
        ("/children", {"results": "none"}),
        ("/children", {"results": [{"id": "../users"}], "has_more": False}),
        ("/query", {"results": [], "has_more": True, "next_cursor": None}),
        ("/query", {"results": [], "has_more": True, "next_cursor": "again"}),
        ("/pages/", []),
    ],
)
async def test_a_failed_or_malformed_listing_is_an_outage(workspace, tree, mirror, pattern, reply):
    workspace.overrides[pattern] = reply
    with pytest.raises(OriginDown) as raised:
        await mirror.sync()
    assert not isinstance(raised.value, OriginClosed)


async def test_one_broken_page_fails_the_sync_only_after_the_others_are_read(workspace, tree, mirror):
    workspace.overrides[f"{tree['Row'].dashed}/children"] = 500
    with pytest.raises(OriginDown, match=tree["Row"].id):
        await mirror.sync()
    assert {each.title for each in mirror.found.values()} == tree.keys() - {"Row", "Below a row"}


@pytest.mark.parametrize(
    ("subject", "attribute", "value", "error", "fix"),
    [
        ("workspace", "token", "renewed", OriginDown, "NOTION_TOKEN"),
        ("workspace", "reads_content", False, OriginClosed, "Read content"),
        ("root", "shared", False, OriginClosed, "Connections"),
        ("root", "in_trash", True, OriginClosed, "trash"),
        ("root", "type", "child_database", OriginClosed, "linked view"),
        ("mirror", "settings", {"notion_token": None}, OriginDown, "NOTION_TOKEN is missing"),
    ],
)
async def test_a_sync_and_the_doctor_name_the_same_fix(workspace, root, mirror, subject, attribute, value, error, fix):
    value = mirror.settings.model_copy(update=value) if isinstance(value, dict) else value
    setattr({"workspace": workspace, "root": root, "mirror": mirror}[subject], attribute, value)
    with pytest.raises(OriginDown, match=fix) as raised:
        await mirror.sync()
    [check] = await mirror.check()
    assert (type(raised.value), check.ok, check.detail) == (error, False, str(raised.value))
    assert TOKEN not in check.detail


async def test_the_doctor_names_the_capability_that_peoples_names_need(workspace, mirror):
    assert [check.ok for check in await mirror.check()] == [True]
    workspace.reads_users = False
    _, names = await mirror.check()
    assert not names.ok and "Read user information" in names.detail


# Other people's specifications, recordings and emulators


async def test_the_calls_and_the_stand_in_follow_the_specification(workspace, tree, mirror, shared_data):
    await mirror.sync()
    await mirror.sync()
    await mirror.check()
    specification = Specification(shared_data / "connectors/notion/openapi-reads.json")
    faults = [fault for each in workspace.log for fault in specification.faults(each)]
    # The file leaves out sorting by a timestamp, which Notion's guide to large data sources prescribes.
    assert [fault for fault in faults if "sorts[0]: 'property' is a required property" not in fault] == []
    assert len({*map(specification.template_of, workspace.log)}) == 7


async def replayed(workspace, shared_data, name):
    """Sync the page or database that a recording begins with. Whatever it lacks is empty, or not shared."""
    exchanges = json.loads((shared_data / f"connectors/notion/recorded-{name}.json").read_text())
    id = UUID(exchanges[0]["url"].split("/")[5]).hex
    if name != "databases_retrieve":
        workspace.page("Recorded", shared=True, id=id)
    for each in exchanges:
        path, _, query = each["url"].removeprefix("https://api.notion.com").partition("?")
        cursor = query.partition("start_cursor=")[2].partition("&")[0]
        workspace.overrides.setdefault(f"^{path} {cursor}$", each["response"])
    mirror = Mirror(f"https://www.notion.so/{id}", **workspace.settings)
    await mirror.sync()
    return mirror.text(id)


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        (
            "page_to_markdown",
            [
                "Toggle Headline 3\n- Item 1\n- Item 2\nwith a new line",
                "☒ Checked ToDo3\n1. First item",
                "Callout!",
                "Cell 3, 1 | Cell 3, 2",
                "$$|x|=\\begin{cases}x,",
                "# Python Code\nimport ultimate_notion",
                "Caption\n[image: not read]",
                "Column 1",
                "This is the original Paragraph on Page\n[block synced from another page: not read]",
            ],
        ),
        ("rich_text_md", ["[crossed out: many different styles.]", "$E=mc^2$", "@Example User", "link <https://goo"]),
        ("iterate_paginated_api", ["\n".join(f"paragraph {number}" for number in range(5))]),
        ("pages_retrieve", ["Test 2026-07-04"]),
        ("databases_retrieve", ["Test Database"]),
    ],
)
async def test_recorded_pages_are_read(workspace, shared_data, name, kept):
    text = await replayed(workspace, shared_data, name)
    assert [part for part in kept if part not in text] == [], text
    assert "SubPage" not in text and "signed-url" not in text


@pytest.mark.backlot
async def test_backlots_pages_and_databases_are_read():
    def record(title, **more):
        times = {"created": "2026-01-01T00:00:00Z", "updated": "2026-02-01T00:00:00Z"}
        common = {"source_type": "notion", "teamspace": "all", "author_email": "ann@example.com", **times}
        return {"doc_id": title, "title": title, "content": f"# About\n- {title} text", **common, **more}

    rows = [record(f"Row {n}", parent="Tasks", properties={"Status": "Done", "Points": n}) for n in range(105)]
    pages = [record("Handbook"), record("VPN", parent="Handbook"), record("Keys", parent="VPN"), record("Outside")]
    with backlot([*pages, record("Tasks", subtype="database"), *rows]) as (url, token):
        settings = {"notion_url": f"{url}/notion", "notion_token": token}
        async with aclosing(NotionApi(Settings(**settings))) as api:
            found = (await api.request("/v1/search", method="POST", json={"query": "Handbook"})).parsed(dict, "")
            [tasks] = [each.parent.id async for each in api.search() if each.object == "data_source"]
        mirror = Mirror(f"https://www.notion.so/{tasks}", **settings)
        assert len(await mirror.sync()) == 106
        assert "Points: 104\nStatus: Done" in "".join(map(mirror.text, mirror.found))
        assert [check.ok for check in await mirror.check()] == [True]
        with library_with(**settings) as library:
            await add(library, found["results"][0]["url"], name="handbook")
            assert {*(await library.titles("handbook")).values()} == {"Handbook", "VPN", "Keys"}
            assert str(await resync(library)) == "nothing changed"
