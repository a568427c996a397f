"""The team's texts, and a scripted model that asks for all of them."""

import asyncio
import json
import re

from tests.standins.model import Say, Use

# Each text has a word of its own, by which it is recognised wherever it turns up.
WORDS = {
    "handbook": "marmalade",  # an open collection
    "faq": "periwinkle",  # an open collection, which the operator makes public
    "salaries": "zeppelin",  # a collection that the channels file keeps to #payroll
    "#general": "tangerine",  # a message in a public channel
    "#leads": "obsidian",  # a message in a private channel
    "file": "quicksilver",  # attached in one thread
    "lesson": "haiku",  # one person's lesson
}
DOCUMENTS = {
    "handbook": "# Leave\n\nEveryone books holidays in the marmalade calendar.\n",
    "faq": "# Passwords\n\nYou reset passwords on the periwinkle page.\n",
    "salaries": "# The zeppelin bands\n\nThe bonuses are paid from the zeppelin fund.\n",
}
SURVEY_QUESTION = "What does a survey show, {}?"
SURVEY = (
    *(Use("search_library", query=query) for query in ("holidays", "passwords", "bonuses")),
    Use("read_library", document="salaries/page.md"),
    Use("read_channel", channel="#general"),
    Use("read_channel", channel="#leads"),
    Use("read_file", name="notes.txt"),
)
TAG = re.compile(r"\bq\d{4}\b")  # each question has one, and its answer repeats it


def answer_to(tag):
    return f"That answers {tag}."


def texts_in(text):
    return frozenset(name for name, word in WORDS.items() if word in text.lower())


class Script:
    def __init__(self):
        self.finishes = asyncio.Event()  # until it is set, a slow answer stays half written

    def __call__(self, asked):
        if not TAG.search(asked.question) and "calculate" in asked.tools:  # `footnote doctor` tries a sum
            return "It is 42." if asked.results else Use("calculate", expression="6 * 7")
        if not (asked.tools and (tags := TAG.findall(asked.question))):
            return json.dumps({"sentiment": "neither", "lesson": "", "stated": False})
        done = answer_to(tags[-1])
        if "survey" in asked.question:
            calls = [call for call in SURVEY if call.tool in asked.tools]
            return done if asked.results or not calls else Say(calls=calls)
        if "slowly" in asked.question:
            return Say(f"Here is the first half of a long sentence, and here is its end. {done}", hold=self.finishes)
        if topic := re.search(r"rule on (\w+)", asked.question):
            return _from_library(asked, topic[1])
        return done


def _from_library(asked, topic):
    """Search, and then quote the sentence on the topic, so that either release's check passes it."""
    if "search_library" in asked.tools and not asked.results:
        return Use("search_library", query=topic)
    for number, passage in re.findall(r"(?ms)^\[(\d+)\](.*?)(?=^\[\d+\]|\Z)", "\n".join(asked.results)):
        if sentence := re.search(rf"[A-Z][\w ]* {topic} [\w ]*(?=\.)", passage):
            return f"{sentence[0]} [{number}]."
    return "I could not find that."
