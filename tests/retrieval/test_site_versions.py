"""Canonical addresses, and the dates of a website's pages."""

from pathlib import Path

import pytest

from tests.retrieval.handbook import add, dates, resync, search
from tests.retrieval.website import page, paths

SAMPLE = Path(__file__).parents[1] / "documents" / "samples" / "versioned-site"


def canonical(address):
    return f'<link rel="canonical" href="{address}">'


def tokens(lifetime, head="", heading="Tokens"):
    return f"<html><head>{head}</head><body><h1>{heading}</h1><p>Tokens expire after {lifetime}.</p></body></html>"


async def test_only_the_canonical_version_of_a_manual_is_read(one_library, site):
    site.pages = {f"/{file.relative_to(SAMPLE)}": file.read_text() for file in SAMPLE.rglob("*.html")}
    site.pages["/"] = site.pages["/index.html"]
    await add(one_library, site.url, embed=True)
    assert "12 hours" in (await search(one_library, "when do tokens expire"))[0].text
    assert await paths(one_library, site) == {"/", "/stable/tokens.html"}


async def test_a_header_a_chain_and_another_scheme_lead_to_a_page_that_nothing_links(one_library, site):
    header = {"Link": '</style.css>; rel=preload, </v2/tokens/>; rel="canonical"'}
    site.pages = {
        "/": page("manual", "v1/tokens/", *(f"other{n}" for n in range(25))),
        "/v1/tokens/": (200, tokens("30 days"), header),
        "/v2/tokens/": tokens("7 days", canonical(f"{site.url.replace('http:', 'https:')}/latest/tokens/")),
        "/latest/tokens/": tokens("12 hours", canonical("./")),
    }
    await add(one_library, site.url)
    assert await paths(one_library, site) == {"/", "/latest/tokens/"}


@pytest.mark.parametrize(
    "named", ["/", "/docs/", "/docs/a", "/docs/gone", "/outside/a", "https://other.invalid/a", "http://["]
)
async def test_a_site_whose_pages_all_name_one_address_loses_none(one_library, site, named):
    head = canonical(named)
    site.pages = {"/docs/": page("start", "a", "b", "b?page=2", head=head), "/outside/a": page("a")}
    site.pages |= {"/docs/a": page("leave", head=head), "/docs/b": [page(n, head=head) for n in ("pay", "tax")]}
    await add(one_library, f"{site.url}/docs/")
    assert await paths(one_library, site) == {"/docs/", "/docs/a", "/docs/b", "/docs/b?page=2"}
    assert not {"/", "/outside/a"} & {*site.asked}


async def test_pages_that_share_their_heading_and_most_words_are_not_lost_to_the_home_page_or_a_first_page(
    one_library, site
):
    def alike(number, named):
        return tokens(f"{number} days", canonical(named), "Acme").replace("</p>", f"</p>{links}")

    links = "".join(f'<a href="/{link}"></a>' for link in ("a", "b", "b?page=2", "b?version=1"))
    site.pages = {"/": alike(1, "/"), "/a": alike(2, "/"), "/b": [alike(n, "/b") for n in (3, 4, 5)]}
    await add(one_library, site.url)
    assert await paths(one_library, site) == {"/", "/a", "/b", "/b?page=2"}


async def test_a_renamed_page_gives_way_but_not_pages_that_share_only_the_sites_heading_and_menu(one_library, site):
    site.pages = {f"/{name}": tokens(name, canonical("/intro"), "Acme") for name in ("intro", "leave", "pay")}
    site.pages |= {f"/{name}": tokens(name, canonical("/keys")) for name in ("tokens", "keys")}
    site.pages["/"] = page("manual", *site.pages)
    await add(one_library, site.url)
    assert await paths(one_library, site) == {"/", "/intro", "/leave", "/pay", "/keys"}


async def test_pages_that_name_each_other_both_stay(one_library, site):
    site.pages = {"/": page("manual", "v1/tokens")}
    site.pages |= {f"/v{n}/tokens": tokens(f"{n} days", canonical(f"/v{3 - n}/tokens")) for n in (1, 2)}
    await add(one_library, site.url)
    assert await paths(one_library, site) == {"/", "/v1/tokens", "/v2/tokens"}


async def test_an_old_version_leaves_for_its_canonical_page_and_returns_only_once_that_is_gone(one_library, site):
    site.pages = {"/": page("manual", "v1/tokens", "stable/tokens"), "/v1/tokens": tokens("30 days")}
    await add(one_library, site.url)
    site.pages["/v1/tokens"] = tokens("30 days", canonical("/stable/tokens"))
    for stable, version in ((tokens("12 hours"), "stable"), (500, "stable"), (404, "v1")):
        site.pages["/stable/tokens"] = stable
        await resync(one_library)
        assert await paths(one_library, site) == {"/", f"/{version}/tokens"}, stable


async def test_a_page_is_dated_by_itself_the_sitemap_or_the_server_but_not_by_a_deployment(one_library, site):
    def served(topic, modified):
        return 200, page(topic), {"Last-Modified": modified}

    built, deployed = "2024-06-01", "Sat, 01 Jun 2024 10:00:00 GMT"
    listed = {"own": built, "listed": "2021-03-04T10:00:00+01:00", "served": built, "a": built, "b": built}
    entries = "".join(f"<url><loc>/{name}</loc><lastmod>{day}</lastmod></url>" for name, day in listed.items())
    site.pages = {
        "/sitemap.xml": f"<urlset>{entries}</urlset>".encode(),
        "/": served("start", "the other day"),
        "/own": page("own", head='<meta name="dcterms.modified" content="2018-01-02">'),
        "/listed": served("listed", deployed),
        "/served": served("served", "Mon, 06 May 2019 10:00:00 GMT"),
        "/a": served("apples", deployed),
        "/b": served("pears", deployed),
    }
    await add(one_library, site.url)
    expected = {"own": "2018-01-02", "listed": "2021-03-04", "served": "2019-05-06"}
    assert await dates(one_library) == {f"{site.url}/{name}": day for name, day in expected.items()}
