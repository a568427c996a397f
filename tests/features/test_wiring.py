"""Features are independent of each other and of the runtime, and the docs' example of a new one works."""

import os
import re
import shutil
from textwrap import dedent

import pytest

from agent_core import wiring
from tests.standins.loopback import until
from tests.standins.model import Use, model_standin
from tests.standins.process import PYTHONPATH, ROOT, footnote, output_of
from tests.standins.services import services
from tests.standins.slack import SlackStandIn

FOLDERS = sorted(file.parent.name for file in ROOT.glob("agent_core/features/*/__init__.py"))


def copy_without(folder, features):
    """A copy of the source in which these features' folders and their lines of wiring are deleted."""
    for package in ("agent_core", "bots"):
        shutil.copytree(ROOT / package, folder / package)
    file = folder / "agent_core/wiring.py"
    for feature in features:
        shutil.rmtree(folder / "agent_core/features" / feature)
        text, deleted = re.subn(rf".*features\.{feature}\..*\n", "", file.read_text())
        assert deleted == 1
        file.write_text(text)
    return {"PYTHONPATH": os.pathsep.join([str(folder), PYTHONPATH])}


@pytest.mark.parametrize("missing", [*([each] for each in FOLDERS), FOLDERS], ids="+".join)
async def test_the_bot_starts_and_answers_with_features_deleted(tmp_path, missing):
    script = [Use("calculate", expression="8317 * 296"), "It is 2,461,832."]
    async with SlackStandIn() as slack, model_standin(script) as model:
        env = slack.env | model.env | copy_without(tmp_path, missing)
        async with footnote("run", env=env, forked=True) as bot:
            await until(lambda: "Answering with" in bot.log or bot.process.returncode is not None, 60)
            await slack.ready()
            thread = (await slack.mention("What is 8317 times 296?")).thread
            for command in ("help", "preferences", "why", "forget me", "confirm"):
                await slack.say(command, thread)
            await until(lambda: bot.log.count("Turn answered") == 6)
            assert "Traceback" not in bot.log
        answer, help = slack.posts(thread)[:2]
    assert "It is 2,461,832." in answer.text
    # The copy is what ran: a feature's part is there only if the feature is.
    assert ("good" in answer.buttons) is ("feedback" not in missing)
    assert ("remind me" in help.text) is ("schedules" not in missing)


async def test_the_doctor_passes_with_every_feature_deleted(tmp_path):
    script = [Use("calculate", expression="8317*296"), "It is 2461832."]
    async with SlackStandIn() as slack, services() as tools, model_standin(script) as model:
        env = slack.env | tools.env | model.env | copy_without(tmp_path, FOLDERS)
        assert "checks passed" in await output_of("doctor", env=env, forked=True)


@pytest.fixture
def glossary(tmp_path, monkeypatch):
    page = (ROOT / "docs/features.md").read_text()
    (tmp_path / "glossary_example.py").write_text(dedent(re.search(r"```python\n(.*?)```", page, re.S)[1]))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(wiring, "FEATURES", (*wiring.FEATURES, "glossary_example:GlossaryFeature"))


async def test_the_feature_in_the_docs_works(glossary, one_bot):
    bot = one_bot
    bot.script = lambda asked: asked.results[0] if asked.results else Use("look_up_term", term="arr")
    taught = await bot.ask("define ARR as annual recurring revenue")
    await bot.follow(taught, "help")
    assert "Noted" in bot.texts(taught)[0] and "define ARR as" in bot.texts(taught)[1]
    assert "annual recurring revenue" in bot.texts(await bot.ask("What is ARR?"))[0]

    await bot.follow(taught, "forget me")
    await bot.follow(taught, "confirm")
    assert "1 definition" in bot.told("ann", taught)
    assert "annual recurring revenue" not in await bot.stored()
