import hashlib
import json
import subprocess
import sys

from aiohttp import web

from agent_core.retrieval import check_library
from agent_core.settings import Settings
from tests.bots.cli.command import run
from tests.retrieval.handbook import add, write
from tests.standins.loopback import serve


async def test_add_search_sync_list_and_remove(cli, handbook):
    write(handbook, {"scan.pdf": b"%PDF-1.7 broken", "\x1b[2Jodd.md": "Parking is free."})
    added = await cli("library", "add", "./handbook/", "--base-url", "https://wiki.example")
    assert added.code == 0 and "4 documents, 5 passages" in added.out and "scan.pdf: The PDF is damaged" in added.out
    assert "Embedding passages: 5 of 5" in added.err

    piped = await cli("library", "search", "--json", "--limit", "1", stdin="coffee maker\r\n\r\nparental leave\n")
    (coffee,), (leave,) = map(json.loads, piped.out.splitlines())
    assert (coffee["document"], coffee["place"]) == ("office.txt", "line 1") and "espresso" in coffee["text"]
    assert leave["url"] == "https://wiki.example/leave.md#parental-leave"
    typed = await cli("library", "search", "free", "parking")
    assert "Parking is free." in typed.out and "\x1b" not in typed.out

    assert "nothing changed" in (await cli("library", "add", str(handbook))).out
    assert "wiki.example" in (await cli("library", "search", "vpn")).out
    handbook.rename(handbook.with_name("moved"))
    assert (await cli("library", "sync")).code == 1
    assert "The last sync failed" in (await cli("library", "list")).out
    assert (await cli("library", "remove", "Handbook")).code == 0
    assert "empty" in (await cli("library", "list")).out


async def test_mistakes_are_named_and_lose_nothing(cli, handbook, tmp_path):
    await cli("library", "add", "handbook")
    write(tmp_path, {"other/handbook/a.md": "A", "blank/.env": "A=1"})
    mistakes = {
        "add nowhere": "no file or folder",
        "add other/handbook": "--name",
        "add blank --name handbook": "no documents",
        "add handbook --base-url wiki": "whole address",
        "remove handbok": "There are: handbook",
    }
    for words, cause in mistakes.items():
        ran = await cli("library", *words.split())
        assert ran.code and cause in ran.err, words
    listed = (await cli("library", "list")).out
    assert f"3 documents, 4 passages from {handbook}" in listed and "failed" not in listed


async def test_the_model_is_downloaded_once_and_until_then_keywords_serve(handbook, model_folder, tmp_path):
    served = []

    async def resolve(request):
        served.append(request.method)
        data = (model_folder / request.match_info["name"]).read_bytes()
        return web.Response(body=data, headers={"ETag": hashlib.sha256(data).hexdigest(), "X-Repo-Commit": "0" * 40})

    app = web.Application()
    app.add_routes([web.get("/up/team/tiny/resolve/{revision}/{name:.*}", resolve)])
    async with serve(app) as hub:

        async def library(state, *words):
            env = {
                "HF_ENDPOINT": f"{hub}/{state}",
                "HF_HOME": tmp_path / "hf",
                "FOOTNOTE_MODEL_DIR": tmp_path / "models",
            }
            return await run("library", *words, env=env | {"FOOTNOTE_EMBEDDING_MODEL": "team/tiny"}, cwd=tmp_path)

        added = await library("down", "add", "handbook")
        assert added.code == 0 and "could not be downloaded" in added.err and "Keywords alone find 4" in added.out
        assert "office.txt" in (await library("down", "search", "espresso")).out
        assert "Keywords alone" not in (await library("up", "sync")).out
        assert served.count("GET") == 2
        served.clear()
        assert "office.txt" in (await library("up", "search", "coffee maker")).out
        assert served == []


async def test_doctor_tells_of_counts_failures_a_misspelt_name_and_a_library_that_is_not_shared(
    one_library, handbook, tmp_path
):
    async def lines(**settings):
        return [(check.ok, check.detail) for check in await check_library(Settings(**settings))]

    assert await lines(redis_url="redis://localhost") == [(True, "Empty. `footnote library add` gives it documents.")]
    await add(one_library, handbook, embed=True)
    (counts, model) = await lines()
    assert counts[0] and counts[1].startswith("3 documents, 4 passages") and "synced 20" in counts[1] and model[0]
    assert "FOOTNOTE_LIBRARY_URL" in (await lines(redis_url="redis://localhost"))[1][1]
    channels = write(tmp_path, {"c.toml": "[C1]\nlibrary = ['handbok']"}) / "c.toml"
    assert [ok for ok, detail in await lines(channels_file=channels) if "handbok" in detail] == [False]
    assert [ok for ok, detail in await lines(embedding_model=str(tmp_path)) if "no embedding model" in detail] == [
        False
    ]


def test_with_no_library_nothing_is_created_or_loaded(tmp_path):
    program = """
import asyncio, sys
import bots.cli.serve
from agent_core.retrieval import Library
from agent_core.retrieval.auto_sync import SyncScheduler
from agent_core.settings import Settings
from agent_core.wiring import load_features

async def main():
    await SyncScheduler(Library(Settings()), 1).run_once()
    async with load_features().open_tools(Settings()) as tools:
        assert "search_library" not in [tool.name for tool in tools]
asyncio.run(main())
assert not {"numpy", "onnxruntime", "tokenizers", "psycopg", "pathspec", "protego"} & {*sys.modules}
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert not (tmp_path / "data").exists()


async def test_keywords_serve_on_a_python_that_has_no_onnxruntime(cli, handbook, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    added = await cli("library", "add", "handbook")
    assert "needs onnxruntime" in added.out + added.err
    assert "espresso" in (await cli("library", "search", "espresso")).out
