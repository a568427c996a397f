"""A support channel with a team to call, and a manual that has one page."""

from tests.standins.model import Use, doubting

SURE = "The VPN needs a hardware key [1]."


NOTE = '''
from agent_core import Source, tool

@tool(local=True)
def manual(query: str):
    """Search the manual."""
    return Source("VPN", "https://example.com/vpn", "The VPN needs a hardware key.")
'''


def answering(text):
    return lambda asked: text if asked.results or not asked.may_call else Use("manual", query="vpn key")


async def staffed(bot, folder, handover=True, support="true", **more):
    """Returns the id of the group that is called."""
    (folder / "manual.py").write_text(NOTE)
    group = bot.chat.user_id("helper") if handover == "person" else bot.chat.role("helper")
    rules = f"support = {support}\n" + (f'handover = "{group}"' if handover else "")
    members = ("ann", "bob", "helper")
    bot.channel = await bot.with_channel(
        folder, "help", rules, members, FOOTNOTE_TOOL_MODULES=folder / "manual.py", **more
    )
    bot.script, bot.provider.verifier = answering(SURE), doubting("Perhaps", "euros", "No idea")
    return group


def post(bot, text="How do I use the VPN?", **more):
    return bot.does(bot.chat.say(text, channel="help", **more))


def pings(bot):
    """Taken off the stand-in's list, on which any other fails the test."""
    found, bot.chat.pings[:] = {*map(str, bot.chat.pings)}, []
    return " ".join(found)
