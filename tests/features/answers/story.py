"""A page is wrong, Footnote repeats it, an expert corrects it, and someone in another channel gets the right answer."""

import re

from tests.retrieval.handbook import add, write
from tests.standins.model import Use

PAGES = {
    "leave.md": "# Leave\n\nEveryone gets 25 days of vacation a year.",
    "parking.md": "# Parking\n\nThe garage opens at seven in the morning.",
}
QUESTION, PARAPHRASE = "How many days of vacation do I get?", "What is our annual leave allowance?"
RIGHT = "Everyone gets 30 days of vacation a year."
EXPERT = "erin"


def first_hit(asked):
    """A model that searches for the question, and repeats the first sentence of the first result."""
    if "search_library" in asked.tools and not asked.results:
        return Use("search_library", query=asked.question)
    said = re.search(r"\[(\d+)\] .*?\): (?:[^.\n]*\n+)?(.*?)\.\s", "".join(asked.results), re.DOTALL)
    return f"{said[2]} [{said[1]}]." if said else "I do not know."


def shown(post):
    """All that a post shows, its marks and sources included."""
    return str(post.payload() if callable(post.payload) else post.payload)


async def wrong_answer(bot, library, folder, *, channel=None, **options):
    """Add the handbook, make the expert a moderator, and return the question that gets the wrong answer."""
    await add(library, write(folder / "handbook", PAGES), **options)
    bot.script = first_hit
    bot.chat.make_moderator(EXPERT)
    asked = await bot.ask(QUESTION, channel=channel)
    assert "25 days" in bot.texts(asked)[0]
    return asked


async def correct(bot, asked, text=RIGHT, user=EXPERT):
    return await bot.follow(asked, f"correct: {text}", user=user)


async def a_wrong_page_is_corrected(bot, library, folder):
    """Returns the two questions. The handbook is in `folder / "handbook"`, and the model's script is `first_hit`."""
    asked = await wrong_answer(bot, library, folder)
    correction = await correct(bot, asked)
    marked = shown(bot.answers(asked)[0])
    assert "Corrected" in marked and "30 days" in marked and "25 days" in marked

    await bot.chat.set_up("sales", ["bob"])
    elsewhere = await bot.ask(PARAPHRASE, user="bob", channel="sales")
    [answer] = bot.chat.posts(elsewhere.thread)
    assert "30 days" in answer.text and "25 days" not in answer.text
    assert re.search(rf"(?i)Correction by {EXPERT}.{{0,20}}, dated \d{{4}}", shown(answer))
    assert bot.chat.link(correction).partition("?")[0] in shown(answer)
    return asked, elsewhere
