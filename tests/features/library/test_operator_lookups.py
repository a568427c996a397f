"""What `footnote library add` and `footnote library why` look up in the chat for the operator."""

from tests.retrieval.handbook import write

LEAVE = {"leave.md": "# Leave\n\nEveryone gets 28 days."}


async def test_add_says_what_each_id_of_the_audience_names(bot, cli, one_library, tmp_path):
    chat = bot.chat
    payroll, role, ann = await chat.set_up("payroll", ["ann"], private=True), chat.role("ann"), chat.user_id("ann")
    unknown = "123456789012345678" if payroll.isdigit() else "C0123456789"
    ran = await cli(
        "library", "add", str(write(tmp_path / "pay", LEAVE)), "--audience", f"{payroll},{role},{ann},{unknown}"
    )
    assert ran.code == 0
    assert f"{payroll} is the channel #payroll." in ran.err
    assert f"{role} is a user group, role or server." in ran.err
    assert f"{ann} is ann.".lower() in ran.err.lower()
    assert f"Footnote cannot see {unknown}" in ran.err


async def test_add_works_when_an_id_cannot_be_looked_up(one_bot, cli, one_library, tmp_path):
    folder = str(write(tmp_path / "pay", LEAVE))
    for token in ("xoxb-wrong", ""):
        env = {"SLACK_BOT_TOKEN": token, "SLACK_APP_TOKEN": ""}
        ran = await cli("library", "add", folder, "--audience", "C0123456789", env=env)
        assert (ran.code, "C0123456789 could not be looked up." in ran.err) == (0, True)
        assert "Audience: C0123456789" in ran.out


async def test_why_takes_a_path_and_says_when_footnote_has_not_joined(one_bot, cli, one_library, tmp_path):
    await one_bot.chat.set_up("town", ["ann"])
    await one_bot.chat.set_up("fair", ["ann"], joined=False)
    await cli("library", "add", str(write(tmp_path / "HR Policies", LEAVE)))
    await cli("library", "add", str(write(tmp_path / "loose", {"pay.md": "# Pay\n\nIt is monthly."}) / "pay.md"))

    async def why(document, channel="#town"):
        return (await cli("library", "why", str(document), "--in", channel)).out

    for path in ("./hr-policies/leave.md", "./HR Policies/leave.md", tmp_path / "HR Policies/leave.md"):
        assert await why(path) == "Leave (hr-policies/leave.md) is used in #town.\n"
    assert "is used" in await why("./loose/pay.md")
    assert not await why("./loose/leave.md")
    assert await why("Leave", "#fair") == (
        "Leave (hr-policies/leave.md) would be used in #fair.\n"
        "Footnote has not joined #fair. Send `/invite @Footnote` there.\n"
    )
