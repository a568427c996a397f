"""`read_page`, with a fake resolver. 127.0.0.1 plays a public address, and the rest of loopback private ones."""

import asyncio
import gzip
import io
import re
import socket
import zipfile
from dataclasses import replace
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from aiohttp import web

from agent_core.tools import http
from agent_core.tools.builtin.web import guard, read_page
from agent_core.tools.builtin.web.guard import is_public
from agent_core.tools.reading import Reading
from tests.documents.contracts import contract_pdf
from tests.documents.test_html import among_menus
from tests.standins.loopback import certified, serve
from tests.text.test_text import FILLER, pdf

ARTICLE = f"""<html><head><title>Café news</title><script>track()</script></head><body><nav><a href="/">Home</a></nav>
<article><p>{FILLER}</p><p>The ferry costs 14 crowns.</p></article></body></html>"""


@pytest.fixture
async def site(monkeypatch, context):
    site = SimpleNamespace(requests=[], pages={}, names={"public.test": [["127.0.0.1"]], "inner.test": [["127.0.0.2"]]})

    async def handle(request):
        site.requests.append(request)
        if (page := site.pages.get(request.path, {"status": 404})) is None:
            await asyncio.Event().wait()
        return web.Response(**page)

    async def resolve(host):
        if host not in site.names:
            raise socket.gaierror
        answers = site.names[host]
        return answers.pop(0) if len(answers) > 1 else answers[0]

    async def read(path, host="public.test", context=context, **more):
        context.known_urls.add(url := f"http://{host}:{site.port}{path}")
        return await read_page.run({"url": url, **more}, context)

    monkeypatch.setattr(guard, "resolve", resolve)
    monkeypatch.setattr(guard, "is_public", lambda address: str(address) == "127.0.0.1")
    app = web.Application()
    app.router.add_get("/{path:.*}", handle)
    async with serve(app) as url:
        site.port, site.read = int(url.rpartition(":")[2]), read
        yield site


def redirect(to):
    return {"status": 302, "headers": {"Location": to, "Set-Cookie": "seen=1"}}


async def test_the_main_text_comes_in_pages_with_the_answer_on_the_first(site, context):
    site.pages["/a"] = {"body": ARTICLE.encode("latin-1"), "content_type": "text/html", "charset": "latin-1"}
    context = replace(context, question="What does the ferry cost?", budget=3_000)
    results = [await site.read("/a", context=context, page=page) for page in (1, 2, 3, 4)]
    first, *_, last, beyond = results
    assert first.sources[0].title == "Café news"
    assert "The ferry costs 14 crowns." in first.render()
    assert "use page=2" in first.text
    assert (last.text, beyond.failed) == ("Page 3 of 3.", True)
    whole = "".join(result.render() for result in results)
    assert all(f"on day {day}." in whole for day in range(200))
    assert "track()" not in whole
    assert "Home" not in whole
    assert [request.host for request in site.requests] == [f"public.test:{site.port}"]


@pytest.mark.parametrize(
    "page",
    [
        {"text": "Sales rose."},
        {"body": pdf("Sales rose."), "content_type": "application/pdf"},
        {"body": gzip.compress(b"Sales rose."), "content_type": "text/plain", "headers": {"Content-Encoding": "gzip"}},
    ],
)
async def test_text_and_pdf_are_read_through_a_redirect_that_sets_no_cookie(site, page):
    site.pages |= {"/old": redirect("new"), "/new": page}
    (source,) = (await site.read("/old")).sources
    assert (source.text, source.url) == ("Sales rose.", f"http://public.test:{site.port}/new")
    assert not site.requests[-1].cookies


async def test_a_page_keeps_its_headings_steps_strikes_and_code_among_menus(site):
    content = '<h2>Fares</h2><ol start="3"><li>Pay <s>9</s> 14.</li></ol><pre># deck<br>seats: 2</pre>'
    site.pages["/a"] = {"text": among_menus(content), "content_type": "text/html"}
    text = (await site.read("/a")).sources[0].text
    assert text.endswith("## Fares\n3. Pay [crossed out: 9] 14.\n```\n# deck\nseats: 2\n```")
    assert "Another page" not in text


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16"])
async def test_a_page_is_read_whatever_charset_its_server_claims(site, encoding):
    text = "Паром отправляется из гавани каждое утро, и билет стоит четырнадцать крон. "
    body = f"<html><body><article><p>{text * 5}</p></article></body></html>".encode(encoding)
    site.pages["/a"] = {"body": body, "content_type": "text/html", "charset": "latin-1"}
    assert text in (await site.read("/a")).sources[0].text


async def test_the_asker_is_told_when_the_end_of_a_page_is_not_read(site, context):
    site.pages["/a"] = {"text": f"{'x' * 900}\n" * 1200}
    assert not (await site.read("/a")).failed
    assert "only the first 1,000,000 characters" in context.notes[0]


async def test_the_asker_is_told_what_could_not_be_read_in_a_file_even_from_the_cache(site, context):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("fares.txt", "14 crowns")
        archive.writestr("map.pdf", "%PDF-1.7 and no more")
    site.pages["/a.zip"] = {"body": data.getvalue(), "content_type": "application/zip"}
    for _ in range(2):
        context.notes.clear()
        assert "14 crowns" in (await site.read("/a.zip")).render()
        why = "The file map.pdf was not read. The PDF is damaged, so it cannot be read."
        assert context.notes == [f"public.test:{site.port}/a.zip: {why}"]
    assert len(site.requests) == 1


async def test_an_address_that_nobody_gave_is_not_opened(site, context):
    context.known_urls.add(url := f"http://public.test:{site.port}/a")
    result = await read_page.run({"url": f"{url}?notes=private"}, context)
    assert result.failed
    assert "private" not in result.text
    assert not site.requests


@pytest.mark.parametrize("addresses", [["127.0.0.2"], ["127.0.0.1", "127.0.0.2"], ["::1"], []])
async def test_a_name_with_a_private_address_is_refused(site, addresses):
    site.names["odd.test"] = [addresses]
    assert "not on the public internet" in (await site.read("/", "odd.test")).text
    assert not site.requests


async def test_the_real_rule_refuses_loopback(site, monkeypatch):
    monkeypatch.setattr(guard, "is_public", is_public)
    assert "not on the public internet" in (await site.read("/")).text
    assert not site.requests


async def test_a_name_cannot_change_its_address_after_the_check(site):
    site.names["shifty.test"] = [["127.0.0.1"], ["127.0.0.2"]]
    site.pages |= {"/a": {"text": "Fine."}, "/b": {"text": "Fine."}}
    assert (await site.read("/a", "shifty.test")).sources[0].text == "Fine."
    assert "not on the public internet" in (await site.read("/b", "shifty.test")).text


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (redirect("http://inner.test/"), "not on the public internet"),
        (redirect("ftp://public.test/"), "Only http and https"),
        (redirect("http://name:word@public.test/"), "no password"),
        (redirect("http://missing.test/"), "No site of that name"),
        (redirect("/a"), "redirects more than 5"),
        ({"status": 404}, "no such page"),
        ({"status": 429}, "limiting requests"),
        ({"status": 502, "text": "<html>Bad gateway</html>"}, "is down"),
        ({"body": b"x", "content_type": "video/mp4"}, "not a web page"),
        ({"text": "<html><body><script>go()</script></body></html>", "content_type": "text/html"}, "JavaScript"),
        ({"text": "", "content_type": "text/html"}, "no text"),
        ({"body": b"x" * 11_000_000}, "more than 10 MB"),
        ({"body": gzip.compress(b"x" * 11_000_000, 1), "headers": {"Content-Encoding": "gzip"}}, "more than 10 MB"),
    ],
)
async def test_a_page_that_cannot_be_read_names_the_cause(site, page, cause):
    site.pages["/a"] = page
    result = await site.read("/a")
    assert result.failed
    assert cause in result.text


async def test_the_certificate_is_checked_against_the_name_and_not_the_address(site, context, tmp_path, monkeypatch):
    tls = certified("DNS:public.test", tmp_path, monkeypatch)

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 5\r\n\r\nFine.")
        writer.close()

    site.names["other.test"] = [["127.0.0.1"]]
    async with await asyncio.start_server(answer, "127.0.0.1", ssl=tls) as server:
        right, wrong = (f"https://{name}.test:{server.sockets[0].getsockname()[1]}/" for name in ("public", "other"))
        context.known_urls.update((right, wrong))
        assert (await read_page.run({"url": right}, context)).sources[0].text == "Fine."
        assert (await read_page.run({"url": wrong}, context)).failed


async def test_a_silent_site_is_given_up_on(site, monkeypatch):
    monkeypatch.setattr(http, "_SECONDS", 0.05)
    site.pages["/a"] = None
    assert "did not answer in time" in (await site.read("/a")).text


def test_the_rule_for_public_addresses():
    """A pure function of the address: nothing is connected to."""
    loopback = ["127.0.0.1", "::1", "::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::127.0.0.1", "2002:7f00:1::"]
    reserved = ["0.0.0.0", "10.0.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "224.0.0.1", "fc00::1", "fe80::1"]
    assert not [address for address in loopback + reserved if is_public(ip_address(address))]
    assert all(is_public(ip_address(address)) for address in ("11.0.0.1", "2600::1", "64:ff9b::11.0.0.1"))


async def test_a_page_that_fits_is_read_whole_unless_it_is_searched(site, context):
    site.pages["/a"] = {"body": ARTICLE.encode("latin-1"), "content_type": "text/html", "charset": "latin-1"}
    context = replace(context, budget=3_000, reading=Reading(10_000, 20_000))
    whole, searched = await site.read("/a", context=context), await site.read("/a", context=context, query="ferry")
    assert all(f"on day {day}." in whole.render() for day in range(200))
    assert "14 crowns" in searched.render() and "use page=2" in searched.text


async def test_a_pdf_that_does_not_fit_has_an_outline_and_is_read_by_page_range(site, context):
    site.pages["/a"] = {"body": contract_pdf(), "content_type": "application/pdf"}
    context = replace(context, question=f"sum up http://public.test:{site.port}/a", reading=Reading(10_000, 90_000))
    assert "Its extent: pages 1-40" in (await site.read("/a", context=context)).text
    middle = await site.read("/a", context=context, section="pages 20-22")
    assert re.findall(r"Page (\d+) of", middle.render()) == ["20", "21", "22"] and len(middle.gaps) == 2
    assert "rests on part of" in context.notes[0]
    for pages in ("1-10", "11-19", "23-31", "32-40"):
        await site.read("/a", context=context, section=f"pages {pages}")
    assert context.notes == []


async def test_a_comment_in_code_does_not_end_its_section(site):
    page = "<h2>Setup</h2><pre># how often\ninterval: 30</pre><h2>Use</h2><p>Run it.</p>"
    site.pages["/a"] = {"text": page, "content_type": "text/html"}
    text = (await site.read("/a", section="Setup")).render()
    assert "interval: 30" in text and "Run it." not in text


@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        ("application/rtf", rb"{\rtf1 Open at 9.\par}"),
        ("message/rfc822", b"From: a@b.example\nSubject: Hi\n\nOpen at 9."),
    ],
)
async def test_other_documents_are_read_too(site, media_type, body):
    site.pages["/a"] = {"body": body, "content_type": media_type}
    assert "Open at 9." in (await site.read("/a")).render()
