"""A collection from chat reaches only the public internet, at every sync, and with none of the operator's rights."""

import asyncio
import os
import subprocess

import pytest
from aiohttp import web

from agent_core.features.library.commands.rules import checked_origin
from agent_core.retrieval import LibraryError
from agent_core.settings import Settings
from tests.features.library.commands.conftest import PRIVATE, PUBLIC
from tests.retrieval.handbook import add, documents, resync, write
from tests.retrieval.test_repositories import commit
from tests.retrieval.website import page


def redirect(to):
    async def handle(request):
        return web.Response(status=302, headers={"Location": to(request)})

    return handle


@pytest.fixture
def repository(internet, handbook):
    """Served by git's own CGI program."""

    async def backend(request):
        cgi = {
            "GIT_PROJECT_ROOT": str(handbook),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": request.path.replace("/handbook.git", "/.git"),
            "QUERY_STRING": request.query_string,
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.content_type,
        }
        options = {"input": await request.read(), "env": {"PATH": os.environ["PATH"], **cgi}}
        printed = await asyncio.to_thread(subprocess.check_output, ["git", "http-backend"], **options)
        head, _, body = printed.partition(b"\r\n\r\n")
        return web.Response(body=body, headers=dict(line.split(": ", 1) for line in head.decode().splitlines()))

    commit(handbook)
    internet.pages["/handbook.git"] = backend
    return f"{internet.url}/handbook.git"


async def test_only_a_public_web_address_with_no_login_is_taken(internet, handbook, monkeypatch):
    monkeypatch.chdir(handbook)
    local = [str(handbook), f"file://{handbook}", "it/vpn.md", "leave.md", ".", f"git+file://{handbook}/.git"]
    reasons = {
        "begin with https": [*local, "git@docs.localhost:a/b.git", f"ssh://docs.localhost:{internet.port}/b.git"],
        "login": [f"http://ann:secret@docs.localhost:{internet.port}/", f"http://token@{PUBLIC}:{internet.port}/a.git"],
        "not on the public internet": [
            f"http://{host}:{internet.port}/{path}"
            for host in (PRIVATE, "inside.localhost", "both.localhost")
            for path in ("guide/", "handbook.git")
        ],
    }
    for reason, addresses in reasons.items():
        for address in addresses:
            with pytest.raises(LibraryError, match=reason):
                await checked_origin(address, Settings())
    assert not internet.asked
    assert (await checked_origin("docs.localhost", Settings())).origin == "https://docs.localhost"


@pytest.mark.parametrize("kind", ["site", "repository"])
async def test_a_name_that_later_leads_inside_is_not_followed(library, internet, repository, kind):
    await add(library, repository if kind == "repository" else f"{internet.url}/guide/", from_chat=True)
    before = await documents(library)
    internet.names["docs.localhost"] = [PRIVATE]
    assert "not on the public internet" in (await resync(library)).collection.failure
    assert await documents(library) == before != set()


async def test_a_site_cannot_send_the_crawler_inside(one_library, internet, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{PRIVATE}:{internet.port}")
    internet.names["www.docs.localhost"] = [PRIVATE]
    same_site = f"http://www.docs.localhost:{internet.port}/guide/"
    internet.pages = {
        "/guide/a": redirect(lambda request: f"{same_site}secret"),
        "/guide/b": redirect(lambda request: f"{internet.inside}/guide/"),
        "/guide/": page("Parking", "a", "b", f"{same_site}c"),
    }
    await add(one_library, f"{internet.url}/guide/", from_chat=True)
    assert await documents(one_library) == {f"{internet.url}/guide/"}


async def test_a_repository_is_followed_only_to_a_public_address(one_library, internet, repository):
    def moved(host):
        return redirect(lambda request: f"{host}/handbook.git/info/refs?{request.query_string}")

    async def only_for_git(request):
        is_footnote = "Footnote" in request.headers["User-Agent"]
        return web.Response() if is_footnote else await moved(internet.inside)(request)

    internet.pages |= {"/old.git": moved(internet.url), "/in.git": moved(internet.inside), "/sly.git": only_for_git}
    for name, reason in {"in": "not on the public internet", "sly": "302"}.items():
        with pytest.raises(LibraryError, match=reason):
            await add(one_library, f"{internet.url}/{name}.git", from_chat=True)
    assert (await add(one_library, f"{internet.url}/old.git", from_chat=True)).added == 3


async def test_git_gets_none_of_the_operators_credentials_or_settings(
    one_library, internet, repository, handbook, tmp_path, monkeypatch
):
    async def locked(request):
        is_footnote = "Footnote" in request.headers["User-Agent"]
        return web.Response(status=200 if is_footnote else 401, headers={"WWW-Authenticate": 'Basic realm="git"'})

    internet.pages["/private.git"] = locked
    commit(write(handbook, {".gitattributes": "*.md filter=lfs\n"}))
    settings = f"""
        [credential]
        helper = "!echo username=operator; echo password=secret; :"
        [http]
        extraHeader = Authorization: Bearer secret
        [filter "lfs"]
        smudge = touch {tmp_path}/smudged
    """
    home = write(tmp_path / "home", {".gitconfig": settings, ".netrc": "default login operator password secret\n"})
    for name, value in {"HOME": home, "http_proxy": f"http://{PRIVATE}:{internet.port}"}.items():
        monkeypatch.setenv(name, str(value))

    with pytest.raises(LibraryError, match="only a public repository"):
        await add(one_library, f"{internet.url}/private.git", from_chat=True)
    assert (await add(one_library, repository, from_chat=True)).added == 3
    assert not any("Authorization" in request.headers for request in internet.asked)
    assert not (tmp_path / "smudged").exists()
