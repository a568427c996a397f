"""Crawling and syncing a website, served on loopback."""

import gzip
import random
import re
import time
from dataclasses import replace
from itertools import pairwise
from uuid import uuid4

import pytest

from agent_core.retrieval import LibraryError
from tests.retrieval.handbook import add, documents, found, notes, resync, search
from tests.retrieval.website import page, paths, sitemap, website


async def test_links_are_followed_under_the_path_as_robots_allow_and_nowhere_else(one_library, site):
    async with website() as other:
        links = [
            "a#top",
            "a",
            "index.html",
            "/docs-old/x",
            "../blog",
            "/docs/%2e%2e/blog",
            "x/private",
            "hidden",
            "away",
        ]
        site.pages = {
            "/robots.txt": b"User-agent: *\nDisallow: /*/private\n",
            "/docs": (301, {"Location": "/docs/"}),
            "/docs/": (
                front := page("start", *links, f"{other.url}/docs/", "logo.png", "mailto:a@example.com", "http://[")
            ),
            "/docs/index.html": front,
            "/docs/a": page("expenses", "notes.txt", "missing"),
            "/docs/notes.txt": b"Plain notes.",
            "/docs/hidden": page("hidden", head='<meta name="ROBOTS" content="noindex">'),
            "/docs/away": (302, {"Location": f"{other.url}/docs/"}),
        }
        await add(one_library, f"{site.url}/docs")
        assert other.asked == []
    assert await paths(one_library, site) == {"/docs/", "/docs/a", "/docs/notes.txt"}
    assert not [path for path in site.asked if any(word in path for word in ("private", "blog", "old", "logo"))]
    assert len(site.asked) == len({*site.asked})
    assert f"{site.url}/docs/a#s-1" in [each.link for each in await search(one_library, "expenses")]


async def test_a_sitemap_and_links_are_both_read_and_a_broken_sitemap_drops_nothing(one_library, site):
    site.pages = {
        "/robots.txt": f"Sitemap: {site.url}/maps.xml".encode(),
        "/maps.xml": sitemap("sitemap", f"{site.url}/one.xml.gz", f"{site.url}/maps.xml"),
        "/one.xml.gz": gzip.compress(sitemap("url", f"{site.url}/docs/orphan", f"{site.url}/blog")),
        "/docs/orphan": page("orphan", "linked"),
        "/docs/linked": page("linked"),
        "/blog": page("blog"),
    }
    await add(one_library, f"{site.url}/docs/")
    for broken in (404, 403, site.pages["/one.xml.gz"][:-20], sitemap("url", "a")[:-9], page("home"), 503):
        site.pages["/one.xml.gz"] = broken
        failure = (await resync(one_library)).collection.failure
        assert await paths(one_library, site) == {"/docs/orphan", "/docs/linked"}, broken
    assert "sitemap" in failure
    site.pages["/docs/linked"] = 403
    assert (await resync(one_library)).removed == 1


async def test_requests_are_paced_and_the_page_limit_is_told(one_library, site):
    site.pages = {f"/{n or ''}": page(f"topic {n}", str(n + 1)) for n in range(5)}
    site.pages |= {
        "/robots.txt": b"User-agent: footnote\nCrawl-delay: 0.1",
        "/1": [(429, {"Retry-After": "0"}), site.pages["/1"]],
    }
    await add(one_library, site.url, most_pages=3)
    assert await paths(one_library, site) == {"/", "/1", "/2"}
    assert min(later - earlier for earlier, later in pairwise(site.times)) >= 0.1
    assert "limit of 3 pages" in await notes(one_library)


async def test_a_failing_page_keeps_its_text_and_its_children_and_a_missing_one_goes(one_library, site):
    site.pages = {"/": page("start", "a", "b"), "/a": page("a", "child"), "/b": page("b"), "/child": page("child")}
    await add(one_library, site.url)
    site.pages |= {"/a": 500, "/b": 410}
    await resync(one_library)
    assert await paths(one_library, site) == {"/", "/a", "/child"}
    assert "/a: It answered HTTP 500" in await notes(one_library)


def notice(title, text="", head=""):
    return f"<html><head><title>{title}</title>{head}</head><body><h1>{title}</h1><p>{text}</p></body></html>"


def redirect(to, status=302):
    return (status, {"Location": to})


NOINDEX = '<meta name="robots" content="noindex">'
REFRESH = '<meta http-equiv="refresh" content="60; url=/docs/">'
LOGIN_FORM = notice("Acme", '<form><input name="user"><input type="password"><button>Weiter</button></form>')
MAINTENANCE = notice("Acme", "We are down for maintenance. Zebra.", NOINDEX)
WARTUNG = notice("Wartungsarbeiten", "Wir sind gleich wieder da. Zebra.")
NICHT_GEFUNDEN = notice("Nicht gefunden", "Diese Seite gibt es nicht. Zebra.")
TOPICS = ("leave", "salaries", "travel", "laptops")
ALL = {"/docs/", *(f"/docs/{topic}" for topic in TOPICS)}


@pytest.fixture
async def manual(one_library, site):
    """A site of five pages that is already in the library."""
    site.pages = {"/docs/": page("start", *TOPICS)} | {f"/docs/{topic}": page(topic) for topic in TOPICS}
    await add(one_library, f"{site.url}/docs/")
    assert await paths(one_library, site) == ALL
    return site


async def texts(library):
    [collection] = await library.collections()
    return {name: library.index.document(collection.name, name) for name in await documents(library)}


WITHDRAWALS = {
    **{str(status): {"/docs/salaries": status} for status in (401, 403, 404, 410, 451)},
    "login form": {"/docs/salaries": LOGIN_FORM},
    "login text": {"/docs/salaries": notice("Acme", "Log in to continue")},
    "no permission": {"/docs/salaries": notice("Acme", "You don’t have permission to view this page.")},
    "single sign-on": {"/docs/salaries": notice("Acme", '<form><input type="hidden" name="SAMLRequest"></form>')},
    "redirect to a login": {"/docs/salaries": redirect("/login?next=/docs/salaries")},
    "redirect to a form": {"/docs/salaries": redirect("/zugang"), "/zugang": LOGIN_FORM},
    "redirect to a login inside": {"/docs/salaries": redirect("signin"), "/docs/signin": notice("Anmelden", "Zebra")},
    "refresh to a login": {"/docs/salaries": notice("Zebra", head='<meta http-equiv=refresh content="0; url=/sso">')},
    "redirect to the front": {"/docs/salaries": redirect("/docs/")},
    "merged": {"/docs/salaries": redirect("leave", 301)},
    "noindex": {"/docs/salaries": page("salaries", head=NOINDEX)},
    "robots.txt": {"/robots.txt": b"User-agent: *\nDisallow: /docs/sal"},
    "not found with status 200": {"/docs/salaries": notice("Page not found | Acme", "Zebra")},
    "needs JavaScript": {"/docs/salaries": "<html><title>Zebra</title><div id=app>Loading…</div></html>"},
    "unreadable": {"/docs/salaries": b"%PDF-1.7 broken"},
    "no longer linked": {"/docs/": page("start", "leave", "travel", "laptops")},
}


@pytest.mark.parametrize("how", WITHDRAWALS)
async def test_a_withdrawn_page_leaves_and_nothing_takes_its_place(one_library, manual, how):
    manual.pages |= WITHDRAWALS[how]
    assert (await resync(one_library)).collection.failure == ""
    assert await paths(one_library, manual) == ALL - {"/docs/salaries"}
    assert await found(one_library, "salaries zebra") == []


@pytest.mark.parametrize("unknown", [NICHT_GEFUNDEN, page("start", *TOPICS), redirect("/docs/fehler")])
async def test_deleted_pages_leave_a_site_that_answers_every_address(one_library, manual, unknown):
    del manual.pages["/docs/salaries"], manual.pages["/docs/travel"]
    manual.otherwise, manual.pages["/docs/fehler"] = unknown, NICHT_GEFUNDEN
    assert (await resync(one_library)).collection.failure == ""
    assert await paths(one_library, manual) == ALL - {"/docs/salaries", "/docs/travel"}


@pytest.mark.parametrize(
    ("everywhere", "pages", "cause"),
    [
        (401, {}, "HTTP 401"),
        (403, {}, "HTTP 403"),
        (410, {}, "HTTP 410"),
        (404, {"/": page("company")}, "HTTP 404"),
        (LOGIN_FORM, {}, "needs a login"),
        (redirect("/login?next=1"), {}, "needs a login.*redirects to .*/login"),
        (redirect("/docs/start"), {"/docs/start": notice("Wiki", "Log in to continue")}, "needs a login"),
        (lambda path: page(path.strip("/").replace("/", " "), *TOPICS, head=NOINDEX), {}, "not to be indexed"),
        (404, {"/robots.txt": b"User-agent: *\nDisallow: /"}, "robots.txt forbids"),
    ],
)
async def test_a_site_that_closes_loses_every_page_and_cannot_be_added(one_library, manual, everywhere, pages, cause):
    manual.pages, manual.otherwise = pages, everywhere
    changes = await resync(one_library)
    assert (changes.removed, changes.collection.titles, await documents(one_library)) == (5, "", set())
    assert re.search(cause, changes.collection.failure)
    with pytest.raises(LibraryError, match=cause):
        await add(one_library, f"{manual.url}/docs/", name="again")
    assert len(await one_library.collections()) == 1


async def test_many_locked_pages_or_broken_ones_do_not_end_the_crawl(one_library, site):
    names = [f"p{letter}" for letter in "abcdefghijklm"]
    site.pages = {"/": page("start", *names)} | {f"/{name}": page(name) for name in names}
    await add(one_library, site.url)
    site.pages |= {f"/{name}": 500 if number < 6 else 403 for number, name in enumerate(names)}
    assert (await resync(one_library)).collection.failure == ""
    assert await paths(one_library, site) == {"/", *(f"/{name}" for name in names[:6])}


@pytest.mark.parametrize("front", [401, 404, notice("Start", "The pages have no links for now.")])
async def test_pages_that_are_still_served_outlive_their_front_page(one_library, manual, front):
    manual.pages["/docs/"] = front
    await resync(one_library)
    assert await paths(one_library, manual) == ALL - ({"/docs/"} if isinstance(front, int) else set())


OUTAGES = {
    "maintenance": MAINTENANCE,
    "in German": WARTUNG,
    "with the address and an id": lambda path: notice("Wartung", f"{path} fehlt. Zebra {uuid4()}"),
    "long, in the site's design": page("Zebra " * 60, *TOPICS),
    "plain text": b"Wartung. Zebra.",
    "empty": "",
    "403 with maintenance": (403, MAINTENANCE),
    "challenge": (403, {"cf-mitigated": "challenge"}),
    "redirect inside": lambda path: WARTUNG if path == "/docs/bald" else redirect("/docs/bald"),
    "redirect outside": lambda path: WARTUNG if path == "/bald" else redirect("/bald"),
    "not found with status 200": notice("404 Not Found", "Zebra"),
    **{str(status): status for status in (202, 400, 404, 429, 503)},
}


def go_down(site, working, outage, *, after):
    """The site serves so many more of its pages, and then only the outage."""

    def answer(path):
        if sum(each in working for each in site.asked[:-1]) < after:
            return working.get(path, 404)
        return outage(path) if callable(outage) else outage

    site.pages, site.otherwise, site.asked = {}, answer, []


@pytest.mark.parametrize("spared", [0, 4])
async def test_an_outage_changes_no_document_and_is_reported(one_library, manual, spared):
    """It is there from the start, or begins when only the last page is left to read."""
    before, working = await texts(one_library), manual.pages
    for how, outage in OUTAGES.items():
        go_down(manual, working, outage, after=spared)
        changes = await resync(one_library)
        assert changes.collection.failure and str(changes) == "nothing changed", how
        assert await texts(one_library) == before, how


async def test_a_larger_site_loses_nothing_in_an_outage_and_just_what_is_withdrawn_after_it(one_library, site):
    rng, names = random.Random(1), ["/docs/", *(f"/docs/p{number}" for number in range(30))]
    links = {name: [] for name in names}
    for number, name in enumerate(names[1:], 1):
        links[rng.choice(names[:number])].append(name)
    site.pages = working = {name: page(f"topic {number}", *links[name]) for number, name in enumerate(names)}
    await add(one_library, f"{site.url}/docs/")
    before = await texts(one_library)
    for how in rng.sample([*OUTAGES], 5):
        go_down(site, working, OUTAGES[how], after=rng.randrange(len(names)))
        assert (await resync(one_library)).collection.failure and await texts(one_library) == before, how
    gone = rng.sample([name for name in names if not links[name]], 10)
    site.pages = working | {name: rng.choice([401, 403, 404, LOGIN_FORM, redirect("/login")]) for name in gone}
    site.otherwise = 404
    await resync(one_library)
    assert await paths(one_library, site) == {*names} - {*gone}


@pytest.mark.parametrize("broken", [MAINTENANCE.replace(NOINDEX, REFRESH), WARTUNG, redirect("/maintenance.html")])
async def test_a_part_of_a_site_under_maintenance_keeps_its_text_while_the_rest_is_updated(one_library, manual, broken):
    manual.pages |= {"/docs/leave": broken, "/docs/travel": broken, "/docs/laptops": page("tablets")}
    assert str(await resync(one_library)) == "1 document changed"
    assert await found(one_library, "zebra") == []
    assert "/docs/travel: It " in await notes(one_library)


async def test_a_lone_page_is_not_replaced_by_a_notice_but_leaves_when_it_is_deleted(one_library, site):
    site.pages = {"/policy.txt": b"Dogs are welcome."}
    await add(one_library, f"{site.url}/policy.txt")
    site.pages, site.otherwise = {}, WARTUNG
    assert "same page" in (await resync(one_library)).collection.failure
    assert await found(one_library, "dogs") == [f"{site.url}/policy.txt"]
    site.otherwise = 404
    assert (await resync(one_library)).removed == 1


@pytest.mark.parametrize(("everywhere", "removed"), [(404, 5), (WARTUNG, 5), (MAINTENANCE, 0), (503, 0)])
async def test_after_days_only_a_site_that_says_it_is_down_keeps_its_pages(one_library, manual, everywhere, removed):
    manual.pages, manual.otherwise = {}, everywhere
    [collection] = await one_library.collections()
    one_library.index.save(replace(collection, synced_at=time.time() - 4 * 86400))
    assert (await resync(one_library)).removed == 0
    assert (await resync(one_library)).removed == removed
    assert await found(one_library, "zebra") == []


@pytest.mark.parametrize(
    ("everywhere", "cause"),
    [(MAINTENANCE, "maintenance"), (WARTUNG, "same page"), (503, "robots.txt could not"), (404, "HTTP 404")],
)
async def test_a_site_that_is_down_is_not_added(one_library, site, everywhere, cause):
    site.otherwise = everywhere
    with pytest.raises(LibraryError, match=cause):
        await add(one_library, site.url)
    assert await one_library.collections() == []


async def test_an_outage_that_begins_during_the_first_crawl_is_not_stored(one_library, site):
    site.pages = {"/": page("start", "a", *(f"page-{n}" for n in range(30))), "/a": page("a")}
    site.otherwise = lambda path: WARTUNG if "/a" in site.asked else 404
    site.pages["/"] = [site.pages["/"], WARTUNG]
    assert "same page" in (await add(one_library, site.url)).collection.failure
    assert await paths(one_library, site) == {"/", "/a"}


async def test_documents_about_logins_and_outages_are_documents(one_library, site):
    box = '<header><form><input type="password"></form></header>'
    pages = {
        "/login": page("Log in"),
        "/sign-in": notice("Sign in", "Use your Okta account."),
        "/access-denied": notice("Access denied", "Ask IT for the VPN group."),
        "/errors/503": notice("503 Service Unavailable", "Retry with backoff."),
        "/windows": notice("Maintenance", "The VPN is down for maintenance on Sundays. Log in to the portal first."),
        "/lunch": notice("Lunch", "At noon.").replace("<body>", f"<body>{box}"),
        "/pictures": page("pictures", head='<meta name="robots" content="index, max-image-preview:none">'),
        "/monday": notice("2025-01-06", "No incidents."),
        "/tuesday": notice("2025-01-07", "No incidents."),
        "/v1/faq": notice("FAQ", "Zebra."),
        "/v2/faq": notice("FAQ", "Two."),
    }
    site.pages = {"/": page("start", *pages, "/old")} | pages | {"/old": redirect("/login", 301)}
    await add(one_library, site.url)
    assert await paths(one_library, site) == {"/", *pages}
    site.pages["/v1/faq"] = pages["/v2/faq"]
    assert (await resync(one_library)).collection.failure == ""
    assert (await found(one_library, "zebra"), await notes(one_library)) == ([], "")


async def test_a_sitemap_of_versions_leads_to_their_pages_and_the_current_version_comes_first(one_library, site):
    versions = ("1.0", "2.0", "latest")
    site.pages = {"/": redirect("/en/latest/"), "/sitemap.xml": sitemap("url", *(f"/en/{v}/" for v in versions))}
    for each in versions:
        site.pages |= {f"/en/{each}/": page(f"manual {each}", "a.html", "b.html")}
        site.pages |= {f"/en/{each}/{name}.html": page(f"{name} in {each}") for name in "ab"}
    latest = {"/en/latest/", "/en/latest/a.html", "/en/latest/b.html"}
    await add(one_library, f"{site.url}/en/latest/", name="manual")
    assert await paths(one_library, site) == latest
    await add(one_library, site.url, name="manual", most_pages=3)
    assert await paths(one_library, site) == latest
    await add(one_library, f"{site.url}/sitemap.xml", name="manual")
    assert len(await paths(one_library, site)) == 9


async def test_a_sitemap_that_is_added_by_its_address_gives_the_pages_that_it_lists(one_library, site):
    site.pages = {"/maps/hr.xml": b"\xef\xbb\xbf" + sitemap("url", "/leave"), "/leave": page("leave", "/blog")}
    site.pages |= {"/blog": page("blog"), "/robots.txt": f"Sitemap: {site.url}/maps/all.txt".encode()}
    await add(one_library, f"{site.url}/maps/hr.xml", name="hr")
    assert await paths(one_library, site) == {"/leave"}
    site.pages["/maps/all.txt"] = f"{site.url}/blog\r\n".encode()
    await add(one_library, site.url, name="hr")
    assert await paths(one_library, site) == {"/blog"}


async def test_a_front_page_that_only_sends_the_browser_on_is_no_document(one_library, site):
    site.pages = {
        "/": notice("Redirecting", head='<meta http-equiv="refresh" content="0; url=en/">'),
        "/en/": page("a"),
    }
    await add(one_library, site.url)
    assert await paths(one_library, site) == {"/en/"}
