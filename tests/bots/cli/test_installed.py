"""The main job, away from the checkout. CI runs these against the built wheel too."""

import asyncio
import json
import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import docx
import xlsxwriter

from tests.bots.cli.command import invocation, run_forked
from tests.retrieval.conftest import embedder, model_folder  # noqa: F401
from tests.standins.loopback import until
from tests.standins.model import Say, Use, doubting
from tests.standins.process import ROOT


async def test_a_question_is_answered_through_a_tool(world, tmp_path):
    ran = await run_forked("ask", "What is 8317 times 296?", env=world.env, cwd=tmp_path)
    assert ran.code == 0
    assert "2461832" in ran.out.replace(",", "")


async def test_a_workbook_is_summed_and_charted(world, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "sales.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("city", "sold"), ("東京", 40), ("東京", 17), ("Tartu", 5)]):
            sheet.write_row(number, 0, row)
    sql = "SELECT city, sum(sold) AS sold FROM sales GROUP BY city"
    calls = [Use("query_table", sql=sql), Use("draw_chart", sql=sql, kind="bar", title="Sold")]
    world.provider.script = lambda asked: asked.results[0] if asked.results else Say(calls=calls)
    ran = await run_forked("ask", "--json", "--file", "sales.xlsx", "By city?", env=world.env, cwd=tmp_path)
    reply = json.loads(ran.out)
    assert "57" in reply["answer"] and Path(reply["files"][0]).read_bytes().startswith(b"\x89PNG")


async def test_the_library_finds_a_passage_by_its_meaning(model_folder, tmp_path):  # noqa: F811
    (tmp_path / "handbook").mkdir()
    for name, text in {"office": "The espresso machine is on floor two.", "pay": "Wages arrive monthly."}.items():
        document = docx.Document()
        document.add_paragraph(text)
        document.save(tmp_path / "handbook" / f"{name}.docx")
    options = {"env": {"FOOTNOTE_EMBEDDING_MODEL": model_folder}, "cwd": tmp_path}
    assert (await run_forked("library", "add", "handbook", **options)).code == 0
    found = await run_forked("library", "search", "--json", "salary", **options)
    assert json.loads(found.out)[0]["document"] == "pay.docx"


async def test_an_invented_claim_is_flagged(world, tmp_path):
    sound, invented = "The café opened in 1931 [1].", "Sailors claim that its ghost still whistles at midnight."
    row = {"id": 1, "question": "When?", "sources": [{"number": 1, "text": sound}], "answer": f"{sound} {invented}"}
    world.provider.verifier = doubting("ghost")
    ran = await run_forked("check", "-", "--json", stdin=json.dumps(row), env=world.env, cwd=tmp_path)
    assert [row["answer"][span["start"] : span["end"]] for span in json.loads(ran.out)["unsupported"]] == [invented]


async def test_doctor_finds_every_library_that_it_needs(world, tmp_path):
    assert (await run_forked("doctor", env=world.env, cwd=tmp_path)).code == 0


async def test_the_procfile_answers_in_slack_under_a_process_manager_and_stops_cleanly(world, tmp_path):
    command, env = invocation(world.env)
    env["PATH"] = f"{Path(command[0]).parent}{os.pathsep}{env['PATH']}"
    shutil.copy(ROOT / "Procfile", tmp_path)
    with (log := tmp_path / "log").open("wb") as output:
        honcho = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "honcho", "start", cwd=tmp_path, env=env, stdout=output, stderr=output
        )
    try:
        await world.slack.ready()
        sent = await world.slack.mention("What is 8317 times 296?")
        await until(lambda: any("2461832" in post.text.replace(",", "") for post in world.slack.posts(sent.thread)))
    finally:
        with suppress(ProcessLookupError):
            honcho.send_signal(signal.SIGTERM)
        await honcho.wait()
        print(log.read_text())
    assert "bot.1 stopped" in log.read_text()
    assert "Traceback" not in log.read_text()
