"""Git repositories. git is told to find each host's repositories in a local folder, and may reach nothing else."""

import random
import shutil
import subprocess
from urllib.parse import quote

import pytest
from aiohttp import web

from agent_core.retrieval import LibraryError
from agent_core.retrieval.connectors.git.address import repository_at
from tests.retrieval.handbook import HANDBOOK, add, collection_at, documents, found, notes, resync, search, write
from tests.standins.loopback import serve
from tests.standins.process import ROOT

ADDRESSES = (
    "https://github.com/acme/wiki.wiki.git",
    "https://github.com/acme/wiki",
    "https://token@github.com/acme/wiki",
    "git@github.com:acme/wiki.git",
    "ssh://git@gitlab.example.com:2222/acme/wiki.git",
    "https://gitlab.com/acme/platform/handbook",
    "https://code.example.com/acme/platform/handbook",
    "https://bitbucket.org/acme/wiki",
    "https://codeberg.org/acme/wiki",
)


def git(folder, *commands):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for command in commands:
        printed = subprocess.check_output(["git", *identity, *command.split()], cwd=folder, text=True)
    return printed.strip()


def commit(folder):
    return git(folder, "init -q -b main", "add -A", "commit -q -m edit", "update-server-info", "rev-parse HEAD")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A repository whose docs/edition.md names the revision that it is in, and its first commit."""
    folder = tmp_path_factory.mktemp("history")
    first = commit(write(folder, {"docs/edition.md": "Edition first", "README.md": "Welcome."}))
    for name, command in {"tagged": "tag -a -m a release", "branched": "branch release/2.0"}.items():
        commit(write(folder, {"docs/edition.md": f"Edition {name}"}))
        git(folder, command)
    commit(write(folder, {"docs/edition.md": "Edition main"}))
    return folder, first


@pytest.fixture
def hosts(history, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_COUNT", str(len(ADDRESSES)))
    for number, address in enumerate(ADDRESSES):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{number}", f"url.file://{history[0]}.insteadOf")
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{number}", address)


GITHUB, GITLAB = "github.com/acme/wiki", "gitlab.com/acme/platform/handbook"


@pytest.mark.parametrize(
    ("typed", "edition", "link"),
    [
        (GITLAB, "main", f"{GITLAB}/-/blob/HEAD"),
        (f"{GITLAB}/-/tree/release/2.0/docs?ref_type=heads", "branched", f"{GITLAB}/-/blob/release/2.0"),
        (f"{GITLAB}/tree/release/docs", "tagged", f"{GITLAB}/-/blob/release"),
        (f"https://www.{GITHUB}/tree/release/2.0/docs", "branched", f"{GITHUB}/blob/release/2.0"),
        (f"https://token@{GITHUB}/tree/refs/heads/release%2F2.0", "branched", f"{GITHUB}/blob/release/2.0"),
        (f"{GITHUB}/tree/COMMIT/", "first", f"{GITHUB}/blob/COMMIT"),
        (f"{GITHUB}/blob/SHORT/docs/edition.md?plain=1#L1", "first", f"{GITHUB}/blob/SHORT"),
        (f"{GITHUB}/blob/HEAD/docs/edition.md#edition", "main", f"{GITHUB}/blob/HEAD"),
        (f"{GITHUB}/releases/tag/release", "tagged", f"{GITHUB}/blob/release"),
        (f"{GITHUB}#readme", "main", f"{GITHUB}/blob/HEAD"),
        (f"{GITHUB}?tab=readme-ov-file#install", "main", f"{GITHUB}/blob/HEAD"),
        (f"{GITHUB}/wiki", "main", ""),
        ("git@github.com:acme/wiki.git#COMMIT:docs", "first", f"{GITHUB}/blob/COMMIT"),
        ("ssh://git@gitlab.example.com:2222/acme/wiki.git", "main", "gitlab.example.com/acme/wiki/-/blob/HEAD"),
        (
            "code.example.com/acme/platform/handbook/-/tree/main/docs",
            "main",
            "code.example.com/acme/platform/handbook/-/blob/main",
        ),
        ("bitbucket.org/acme/wiki/src/release/2.0/docs/", "branched", "bitbucket.org/acme/wiki/src/release/2.0"),
        ("codeberg.org/acme/wiki", "main", "codeberg.org/acme/wiki/src/branch/main"),
        ("codeberg.org/acme/wiki/src/tag/release/docs", "tagged", "codeberg.org/acme/wiki/src/tag/release"),
    ],
)
async def test_an_address_gives_the_revision_that_it_shows(one_library, history, hosts, typed, edition, link):
    typed, link = (text.replace("COMMIT", history[1]).replace("SHORT", history[1][:7]) for text in (typed, link))
    assert collection_at(typed).kind == "git"
    await add(one_library, typed)
    [extract] = await search(one_library, "edition")
    assert (extract.text, extract.url) == (f"Edition {edition}", link and f"https://{link}/docs/edition.md")
    assert ("README.md" in await documents(one_library)) == ("docs" not in typed)


@pytest.mark.parametrize(
    "address",
    [
        "https://docs.gitlab.com/user/project/",
        "https://github.blog/news/today",
        "https://acme.github.io/wiki/tree/main",
        "https://github.example.com/pages/acme",
        "https://gitlab.com/acme/wiki/-/issues",
        "https://example.com/plants/oak/tree/leaves",
    ],
)
def test_a_website_is_not_taken_for_a_repository(address):
    assert collection_at(address).kind == "website"


def test_a_pages_address_is_taken_apart_whatever_its_groups_and_folders_are_called():
    rng, words = random.Random(1), ["tree", "blob", "src", "wiki", "a.git", "a b", "ü", "x#y", "v1.2"]
    for _ in range(300):
        project = "/".join(["acme", *rng.choices(["tree", "blob", "wiki", "a-b", "v1.2"], k=rng.randint(1, 4))])
        place = "/".join(["main", *rng.choices(words, k=rng.randint(0, 3))])
        repository = repository_at(f"https://gitlab.com/{project}/-/tree/{quote(place)}")
        assert (repository.url, repository.place) == (f"https://gitlab.com/{project}", place)


async def test_what_the_repository_lacks_is_named_and_nothing_outside_it_is_read(one_library, hosts):
    mistakes = {
        "#nope": "nope not found",
        "#abcdef12": "abcdef12 not found",
        "/tree/nope/docs": "No branch, tag or commit.*nope/docs",
        "#main:..": "has no",
        "#main:.git": "has no",
        "#main:nope": "has no nope",
    }
    for ending, cause in mistakes.items():
        with pytest.raises(LibraryError, match=cause):
            await add(one_library, GITHUB + ending)
    await add(one_library, f"{GITHUB}#main:docs", base_url="https://wiki.example")
    assert [each.url for each in await search(one_library, "edition welcome")] == ["https://wiki.example/edition.md"]


async def test_a_repository_is_followed_kept_through_an_outage_and_dropped_when_refused(one_library, handbook):
    commit(handbook)
    replies = []

    @web.middleware
    async def fault(request, handler):
        return web.Response(**replies[-1]) if replies else await handler(request)

    app = web.Application(middlewares=[fault])
    app.add_routes([web.static("/wiki.git", handbook / ".git")])
    async with serve(app) as address:
        await add(one_library, f"{address.replace('//', '//ann:hunter2@')}/wiki.git")
        assert await documents(one_library) == {*HANDBOOK}
        (handbook / "office.txt").unlink()
        commit(write(handbook, {"it/vpn.md": "Connect with Tailscale."}))
        assert str(await resync(one_library)) == "1 document changed, 1 document removed"
        for reply in ({"status": 503}, {"text": "<html>\nBack soon\n</html>\n"}, {"text": ""}):
            replies.append(reply)
            collection = (await resync(one_library)).collection
            assert collection.failure and "hunter2" not in collection.failure + collection.shown_origin
            assert await found(one_library, "tailscale") == ["it/vpn.md"]
        for status in (401, 403, 404):
            replies.clear()
            await resync(one_library)
            replies.append({"status": status, "headers": {"WWW-Authenticate": 'Basic realm="git"'}})
            changes = await resync(one_library)
            assert changes.removed == 2 and "needs a login" in changes.collection.failure
            assert "hunter2" not in changes.collection.failure


@pytest.mark.parametrize("commands", [["rm -q -r it"], ["rm -q it/vpn.md", "mv it.keep it"], ["checkout -q -b next"]])
async def test_documents_leave_with_their_file_folder_or_branch(one_library, handbook, commands):
    commit(write(handbook, {"it.keep/.keep": ""}))
    await add(one_library, f"git+file://{handbook}#main:it")
    git(handbook, *commands, "commit -q --allow-empty -m edit")
    if git(handbook, "branch --show-current") != "main":
        git(handbook, "branch -q -D main")
    assert (await resync(one_library)).removed == 1


async def test_a_submodule_is_pointed_out(one_library, handbook):
    first = commit(handbook)
    git(handbook, f"update-index --add --cacheinfo 160000,{first},it/shared", "commit -q -m link")
    with pytest.raises(LibraryError, match="belongs to a submodule"):
        await add(one_library, f"git+file://{handbook}#main:it/shared")
    await add(one_library, f"git+file://{handbook}#main:it")
    assert await notes(one_library) == "shared/: It is a submodule. Add its own repository."


@pytest.mark.parametrize(
    ("programs", "env", "cause"),
    [
        ({}, {}, r"git is not installed on this machine\. Install it"),
        ({}, {"DYNO": "bot.1"}, "git is not installed.*Aptfile"),
        ({"git": None}, {}, "ssh is not installed"),
        ({"git": None, "ssh": "Host key verification failed."}, {}, "known_hosts"),
        ({"git": None, "ssh": "git@127.0.0.1: Permission denied (publickey)."}, {}, "publickey.*needs a login"),
    ],
)
async def test_a_missing_program_or_key_is_named(one_library, tmp_path, monkeypatch, programs, env, cause):
    (folder := tmp_path / "bin").mkdir()
    for name, complaint in programs.items():
        if complaint:
            write(folder, {name: f"#!/bin/sh\necho '{complaint}' >&2\nexit 255\n"}).joinpath(name).chmod(0o755)
        else:
            (folder / name).symlink_to(shutil.which(name))
    for name in ("GIT_SSH", "GIT_SSH_COMMAND"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (env | {"PATH": str(folder), "GIT_CONFIG_GLOBAL": "/dev/null"}).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(LibraryError, match=cause):
        await add(one_library, "git@127.0.0.1:acme/wiki.git")


def test_the_image_installs_the_programs_that_git_addresses_need():
    [packages] = [line for line in (ROOT / "Dockerfile").read_text().splitlines() if "apt-get install" in line]
    assert {"git", "openssh-client"} <= {*packages.split()}
