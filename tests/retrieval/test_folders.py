"""Folders and single files."""

import errno
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from agent_core.retrieval import LibraryError
from agent_core.retrieval.connectors.base import link_to
from agent_core.retrieval.sync import writing
from tests.retrieval.handbook import HANDBOOK, SALARIES, add, collection_at, documents, found, notes, resync, write


async def test_what_nobody_means_to_publish_is_skipped(one_library, handbook, tmp_path):
    secret = [".env", "prod.ENV", "it/.git/config", "deploy/id_ed25519", "tls.pem", "Credentials.json", "secrets/db.md"]
    clutter = ["node_modules/a/README.md", "env/pyvenv.cfg", "env/lib/x.py", "~$plan.docx", "logo.png"]
    ignored = ["drafts/plan.md", "it/private.md", "it/a.wip", "mine.md"]
    write(handbook, dict.fromkeys([*secret, *clutter, *ignored, "it/kept.wip", "managing-secrets.md"], "hunter2"))
    write(tmp_path, {".git/HEAD": "", ".gitignore": "/handbook/drafts/\r\n*.wip\r\n!\r\n", "outside/far.md": "hunter2"})
    write(handbook, {"it/.gitignore": "private.md\n!kept.wip\n!.env", ".footnoteignore": "mine.md".encode("utf-16")})
    for name, target in {"out": "../outside", "far.md": "../outside/far.md", "env.md": ".env", "loop": "."}.items():
        (handbook / name).symlink_to(target)
    os.mkfifo(handbook / "pipe.md")
    await add(one_library, handbook)
    assert await documents(one_library) == {*HANDBOOK, "it/kept.wip", "managing-secrets.md"}
    assert await notes(one_library) == ""


async def test_a_folder_that_its_repository_ignores_can_still_be_chosen(one_library, handbook, tmp_path):
    write(tmp_path, {".git/HEAD": "", ".gitignore": "handbook/\n*.wip", "handbook/plan.wip": "Not yet."})
    assert (await add(one_library, handbook)).added == 3


async def test_a_document_that_gains_a_private_key_is_withdrawn(one_library, handbook):
    await add(one_library, handbook)
    header = "-----BEGIN OPENSSH PRIVATE KEY-----"
    write(handbook, {"it/vpn.md": f"WireGuard\n{header}\n{'Ab3+' * 17}\n", "keys.md": f"A key begins {header}."})
    await resync(one_library)
    assert await found(one_library, "wireguard") == []
    assert await notes(one_library) == "it/vpn.md: It holds a private key, so it is left out."


def ignore_in_a_fresh_copy(file):
    old = file.parent.rename(file.parent.with_name("old"))
    write(shutil.copytree(old, file.parent), {".footnoteignore": file.name})


WITHDRAWALS = {
    "deleted": Path.unlink,
    "ignored": lambda file: write(file.parent, {".footnoteignore": file.name}),
    "ignored in a fresh copy": ignore_in_a_fresh_copy,
    "hidden": lambda file: file.rename(file.with_name(".bands.md")),
    "emptied": lambda file: file.write_text(" \n"),
    "damaged": lambda file: file.write_bytes(b"%PDF-1.7 broken"),
    "too large": lambda file: os.truncate(file, 51 << 20),
    "moved to LFS": lambda file: file.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"),
}


@pytest.mark.parametrize("how", WITHDRAWALS)
async def test_a_folders_only_document_leaves_when_it_is_withdrawn(one_library, tmp_path, how):
    folder = write(tmp_path / "hr", SALARIES)
    await add(one_library, folder)
    WITHDRAWALS[how](folder / "bands.md")
    changes = await resync(one_library)
    assert (changes.removed, changes.collection.titles, await found(one_library, "salary")) == (1, "", [])
    assert bool(changes.collection.failure) == (how in ("damaged", "too large", "moved to LFS"))
    assert (await resync(one_library)).collection.failure == changes.collection.failure


async def test_a_single_file_leaves_when_it_is_deleted_but_not_when_its_disk_is_away(library, handbook, tmp_path):
    await add(library, handbook / "leave.md")
    handbook.rename(tmp_path / "away")
    handbook.mkdir()
    assert "No such file" in (await resync(library)).collection.failure
    assert await documents(library) == {"leave.md"}
    (tmp_path / "away").replace(handbook)
    (handbook / "leave.md").unlink()
    assert str(await resync(library)) == "1 document removed"


async def test_a_disk_inside_the_folder_keeps_its_documents_while_it_is_not_mounted(
    one_library, handbook, tmp_path, monkeypatch
):
    monkeypatch.setattr(os.path, "ismount", lambda path: path == handbook / "it" and any(path.iterdir()))
    await add(one_library, handbook)
    (handbook / "it").rename(tmp_path / "disk")
    (handbook / "it").mkdir()
    for _ in range(2):
        assert (await resync(one_library)).removed == 0
    assert await notes(one_library) == "it/vpn.md: Its disk is not mounted."
    (tmp_path / "disk").replace(handbook / "it")
    (handbook / "it/vpn.md").unlink()
    assert (await resync(one_library)).removed == 1


@pytest.mark.parametrize("code", [errno.EACCES, errno.EIO])
@pytest.mark.parametrize(("failing", "lost"), [("leave.md", {"leave.md"}), ("it", {"it/vpn.md"}), ("", {*HANDBOOK})])
async def test_what_is_locked_leaves_and_what_a_faulty_disk_cannot_give_stays(
    one_library, handbook, monkeypatch, failing, lost, code
):
    def failing_at_one_path(function):  # chmod would not stop a test that runs as root
        def call(path):
            if path == handbook / failing:
                raise OSError(code, os.strerror(code))
            return function(path)

        return call

    await add(one_library, handbook)
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", failing_at_one_path(os.scandir))
        patch.setattr(Path, "read_bytes", failing_at_one_path(Path.read_bytes))
        failure = (await resync(one_library)).collection.failure
    assert await documents(one_library) == {*HANDBOOK} - (lost if code == errno.EACCES else set())
    assert os.strerror(code) in failure + await notes(one_library)
    await resync(one_library)
    assert (await documents(one_library), await notes(one_library)) == ({*HANDBOOK}, "")


async def test_trying_an_origin_that_gives_nothing_drops_nothing(one_library, handbook, tmp_path):
    collection = (await add(one_library, handbook)).collection
    wrong = write(tmp_path / "wrong", {"leave.md": b"%PDF-1.7 broken"})
    async with writing(one_library) as sync:
        assert (await sync.read(replace(collection, origin=str(wrong)), adding=True)).collection.failure
        assert await documents(one_library) == {*HANDBOOK}
        await sync.read(replace(collection, origin=str(write(wrong, SALARIES))), adding=True)
    assert await documents(one_library) == {*SALARIES}


async def test_one_file_is_a_collection_unless_it_is_a_secret(one_library, handbook):
    with pytest.raises(LibraryError, match="secret"):
        await add(one_library, write(handbook, {".env": "KEY=1"}) / ".env")
    await add(one_library, handbook / "leave.md")
    assert [each.name for each in await one_library.collections()] == ["leave"]
    assert await documents(one_library) == {"leave.md"}


@pytest.mark.parametrize(
    ("base", "link"),
    [
        ("", ""),
        ("https://x.example/docs", "https://x.example/docs/a%20b/c%23.md"),
        ("https://x.example/{stem}.html", "https://x.example/a%20b/c%23.html"),
        ("https://x.example/?file={path}", "https://x.example/?file=a%20b/c%23.md"),
    ],
)
def test_a_path_becomes_a_link(base, link):
    assert link_to("a b/c#.md", base) == link


@pytest.mark.parametrize(
    ("typed", "kind", "name"),
    [
        ("git@example.com:acme/Team_Wiki.git", "git", "team-wiki"),
        ("https://github.com/acme/wiki/tree/main/docs", "git", "wiki"),
        ("github.com/acme/wiki", "git", "wiki"),
        (' "https://www.Example.com/guide/v2/" ', "website", "example.com-guide"),
        ("docs.example.com/", "website", "docs.example.com"),
    ],
)
def test_an_address_tells_its_kind_and_name(typed, kind, name):
    assert (collection_at(typed).kind, collection_at(typed).name) == (kind, name)
