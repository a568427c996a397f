"""A made-up website, served on loopback."""

import time
from contextlib import asynccontextmanager
from types import SimpleNamespace

from aiohttp import web

from tests.retrieval.handbook import documents
from tests.standins.loopback import serve


def page(topic, *links, head=""):
    text = f"This page explains {topic} at length, for everyone who has just joined and wants to know about it. " * 3
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    body = f'<nav>{anchors}</nav><main><h1>{topic}</h1><p>Welcome.</p><h2 id="s-1">Details</h2><p>{text}</p></main>'
    return f"<html><head><title>{topic}</title>{head}</head><body>{body}</body></html>"


def sitemap(kind, *urls):
    root, entries = (
        {"url": "urlset", "sitemap": "sitemapindex"}[kind],
        "".join(f"<{kind}><loc> {url} </loc></{kind}>" for url in urls),
    )
    return (
        f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'.encode()
    )


@asynccontextmanager
async def website():
    """A page is HTML, other bytes, a status, or a status with HTML, headers or both. A list of them is served in turn.

    A function is given the path and returns a page. `otherwise` is what any other address gives.
    """
    site = SimpleNamespace(pages={}, otherwise=404, asked=[], times=[])

    async def handle(request):
        assert request.headers["User-Agent"].startswith("Footnote/")
        site.asked.append(request.path)
        site.times.append(time.monotonic())
        content = site.pages.get(request.path, site.otherwise)
        content = content(request.path) if callable(content) else content
        match content.pop(0) if isinstance(content, list) else content:
            case str(html):
                return web.Response(text=html, content_type="text/html")
            case bytes(data):
                return web.Response(body=data, content_type="text/plain")
            case (status, str(html)):
                return web.Response(status=status, text=html, content_type="text/html")
            case (status, html, headers):
                return web.Response(status=status, text=html, content_type="text/html", headers=headers)
            case (status, headers):
                return web.Response(status=status, headers=headers)
            case status:
                return web.Response(status=status)

    app = web.Application()
    app.add_routes([web.get("/{path:.*}", handle)])
    async with serve(app) as site.url:
        yield site


async def paths(library, site):
    return {name.removeprefix(site.url) for name in await documents(library)}
