from contextlib import aclosing, asynccontextmanager

import pytest
from aiohttp import web

from agent_core.retrieval.connectors import api
from agent_core.retrieval.connectors.api import Api, Refused, Reply, TooLarge
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.settings import Settings
from tests.standins.loopback import serve


class Example(Api):
    service, credential_fix = "Example", "Set its token."

    async def credentials(self):
        return {"Authorization": "Bearer hunter2"}


@asynccontextmanager
async def server(*replies):
    """Gives these statuses or responses in turn, and then 200. Yields its address and the requests that it got."""
    waiting, got = [*replies], []

    async def handle(request):
        got.append((request.raw_path, request.headers.get("Authorization")))
        reply = waiting.pop(0) if waiting else web.json_response({"ok": True})
        return web.Response(status=reply) if isinstance(reply, int) else reply

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    async with serve(app) as url:
        yield url, got


async def call(url, path="/things", waits=None):
    async with aclosing(Example(url, Settings(), (waits if waits is not None else []).append)) as client:
        return (await client.request(path)).parsed(dict[str, bool], "That is not what Example sends.")


async def test_a_rate_limit_and_a_passing_failure_are_retried():
    waits = []
    async with server(429, web.Response(status=429, headers={"Retry-After": "0.01"}), 503) as (url, got):
        assert await call(url, waits=waits) == {"ok": True}
    assert len(got) == 4 and waits == ["Waiting 0 s for Example's rate limit"] * 2


@pytest.mark.parametrize(
    ("replies", "said", "is_about_the_document"),
    [
        ([429] * 8, "keeps limiting", False),
        ([web.Response(status=429, headers={"Retry-After": "86400"})], "keeps limiting", False),
        ([401], "Set its token", False),
        ([web.Response(text="<html>Log in</html>")], "not what Example sends", False),
        ([web.json_response({"ok": []})], "not what Example sends", False),
        ([500] * 3, "is down", True),
        ([404], "HTTP 404", True),
    ],
)
async def test_a_lasting_failure_says_what_it_is(replies, said, is_about_the_document):
    async with server(*replies) as (url, got):
        with pytest.raises(OriginDown, match=said) as raised:
            await call(url)
    assert len(got) == len(replies) and isinstance(raised.value, Refused) == is_about_the_document


async def test_the_credential_goes_to_no_other_host_by_a_next_page_or_a_redirect():
    async with (
        server() as (elsewhere, strays),
        server(200, web.Response(status=302, headers={"Location": f"{elsewhere}/file"})) as (url, got),
        aclosing(Example(f"{url}/api/", Settings())) as client,
    ):
        await client.request(f"{elsewhere}/api/things?cursor=a%2Fb")
        await client.request("/a%2Fb", {"q": "x&y"})
    assert got == [("/api/things?cursor=a%2Fb", "Bearer hunter2"), ("/api/a%2Fb?q=x%26y", "Bearer hunter2")]
    assert strays == [("/file", None)]


async def test_an_endless_reply_is_cut_off(monkeypatch):
    monkeypatch.setattr(api, "LARGEST_FILE", 1000)
    async with server(web.Response(body=bytes(2000))) as (url, _):
        with pytest.raises(TooLarge):
            await call(url)


def test_half_of_an_emoji_does_not_spoil_a_reply():
    assert Reply(200, {}, rb'["Cut at \ud83d"]').parsed(list[str], "") == ["Cut at ?"]
