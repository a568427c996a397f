import pytest

from agent_core.features.support import preview
from agent_core.runtime import dispatcher
from agent_core.settings import Settings, SetupError
from agent_core.settings.channels import read_channels
from tests.features.support.desk import SURE, answering, pings, post, staffed
from tests.standins.discord import world


async def previewed(bot, folder, handover="person"):
    await staffed(bot, folder, handover, support='"preview"')
    return await post(bot)


async def test_a_draft_goes_privately_to_the_team_who_post_it_once_with_a_button(bot, tmp_path):
    question = await previewed(bot, tmp_path)
    [draft] = bot.chat.private_posts("helper")
    assert bot.texts(question) == [] and SURE in draft.text and bot.chat.link(question) in draft.text
    assert "**Supported.**" in draft.text and draft.buttons == ["post"]
    await bot.follow(question, "why")
    assert "hardware key" not in bot.told("ann", question)

    for _ in range(2):
        await bot.does(bot.chat.press(draft, "post", "helper"))
    [answer] = bot.answers(question)
    assert SURE in answer.text and answer.buttons == ["good", "bad", "solved", "person"] and len(bot.asked) == 2
    assert "posted already" in bot.chat.private_posts("helper")[-1].text
    await bot.follow(question, "And which key?")
    assert SURE in bot.asked[-1].texts("assistant") and len(bot.answers(question)) == 1


async def test_the_model_does_not_remember_saying_a_draft_that_was_not_posted(one_bot, tmp_path):
    await one_bot.follow(await previewed(one_bot, tmp_path), "Anyone?")
    assert preview.NOT_POSTED in one_bot.asked[-1].texts("assistant")


async def test_a_handover_goes_privately_too(bot, tmp_path):
    await staffed(bot, tmp_path, "person", support='"preview"')
    bot.script = answering("Perhaps.")
    question = await post(bot)
    [call] = bot.chat.private_posts("helper")
    assert "I would hand over" in call.text and not call.buttons and bot.texts(question) == []


async def test_each_of_a_slack_group_gets_it_unless_they_cannot_read_the_channel(one_bot, tmp_path):
    await staffed(one_bot, tmp_path, support='"preview"', flags={"private": True})
    [members] = one_bot.chat.workspace.groups.values()
    members += [one_bot.chat.user_id("bob"), one_bot.chat.user_id("zoe")]
    await post(one_bot)
    assert [len(one_bot.chat.private_posts(user)) for user in ("helper", "bob", "zoe")] == [1, 1, 0]


async def test_a_discord_role_is_called_to_a_button_that_shows_the_draft_to_the_team_alone(discord_bot, tmp_path):
    bot = discord_bot
    question = await previewed(bot, tmp_path, handover=True)
    [call] = bot.chat.posts(question.thread)
    assert pings(bot) and "hardware key" not in call.text
    await bot.does(bot.chat.press(call, "draft", "ann"))
    assert preview.NOT_THE_TEAM in bot.told("ann", question) and "hardware key" not in bot.told("ann", question)
    await bot.does(bot.chat.press(call, "draft", "helper"))
    await bot.does(bot.chat.press(bot.chat.private_posts("helper")[-1], "post", "helper"))
    assert SURE in bot.answers(question)[0].text


@pytest.mark.parametrize("change", ["edited", "deleted"])
async def test_a_draft_cannot_be_posted_once_its_question_has_changed(one_bot, tmp_path, change):
    question = await previewed(one_bot, tmp_path)
    [draft], chat = one_bot.chat.private_posts("helper"), one_bot.chat
    await one_bot.does(
        chat.edit(question, "Which key?", mention=False) if change == "edited" else chat.delete(question)
    )
    await one_bot.does(chat.press(draft, "post", "helper"))
    assert one_bot.texts(question) == [] and chat.private_posts("helper")[-1].text == preview.GONE


@pytest.mark.parametrize(
    ("rules", "fault"),
    [
        ('support = " Preview "\nhandover = "U01A"', ""),
        ('support = "preview"', "needs a `handover`"),
        ('support = "previw"', 'it takes true, false or "preview"'),
    ],
)
def test_the_setting_is_read_as_people_type_it(tmp_path, rules, fault):
    (file := tmp_path / "channels.toml").write_text(f"[C1]\n{rules}")
    if fault:
        with pytest.raises(SetupError, match=fault):
            read_channels(Settings(channels_file=file))
    else:
        assert read_channels(Settings(channels_file=file))["C1"].support == "preview"


async def test_in_a_forum_a_draft_is_posted_and_disputed_in_its_own_thread(discord_bot, tmp_path):
    bot = discord_bot
    await staffed(bot, tmp_path, "person", support='"preview"', flags={"kind": world.FORUM})
    question = await bot.does(bot.chat.forum_post(bot.channel, "VPN trouble", "It asks for more"))
    await bot.does(bot.chat.press(bot.chat.private_posts("helper")[0], "post", "helper"))
    await bot.does(bot.chat.react(bot.answers(question)[0], "down", "helper"))
    assert bot.texts(question)[0].startswith(f"> ⚠️ **Disputed** by the team.\n{SURE}")


async def test_nor_can_it_after_an_edit_too_late_for_a_new_draft(one_bot, tmp_path, monkeypatch):
    question = await previewed(one_bot, tmp_path)
    monkeypatch.setattr(dispatcher, "EDIT_SECONDS", -1)
    await one_bot.does(one_bot.chat.edit(question, "How do I use the VPN from Linux?", mention=False))
    [draft] = one_bot.chat.private_posts("helper")
    await one_bot.does(one_bot.chat.press(draft, "post", "helper"))
    assert one_bot.texts(question) == []
