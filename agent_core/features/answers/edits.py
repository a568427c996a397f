"""Keeps team answers in step with the messages that they were made from."""

from dataclasses import replace

from agent_core.conversation import Message
from agent_core.features.answers.answer import LONGEST_TEXT, TeamAnswer
from agent_core.features.answers.audience import is_team
from agent_core.features.answers.provenance import with_quoted_pages
from agent_core.features.answers.search import team_answers
from agent_core.retrieval import LibraryError
from agent_core.runtime.services import Services
from agent_core.text.words import indexed_words


async def follow_revision(services: Services, message: Message) -> list[TeamAnswer]:
    """Apply any message's edit or deletion, and return the answers that it has taken out of use, as they were."""
    store, removed = team_answers(services).store, []
    answers = (await store.all()).values()
    if not message.deleted and any(message.key in (each.message_key, *dict(each.asked)) for each in answers):
        message = replace(message, text=await with_names(services, message, message.text))
        answers = (await store.all()).values()
    for answer in answers:
        holds_text = answer.message_key == message.key and not answer.is_footnotes
        if message.deleted and (holds_text or message.id in answer.cited_ids):
            await store.forget(answer)
            removed.append(answer)
        elif holds_text and (text := _text_in(services, message, answer)):
            reworded = await reword(services, answer, message, text)
            if answer.is_accepted and reworded and not reworded.is_accepted:
                removed.append(answer)
        elif holds_text:
            await store.withdraw(answer)
            removed.append(answer)
        elif message.key in dict(answer.asked):
            asked = tuple((key, _still_in(text, message) if key == message.key else text) for key, text in answer.asked)
            await store.save(replace(answer, asked=asked))
    return removed


async def with_names(services: Services, message: Message, text: str) -> str:
    """A message's text with names in place of the ids that Slack gives for mentioned people and channels."""
    return (await services.platform_of(message.thread).describe(replace(message, text=text))).text


async def reword(services: Services, answer: TeamAnswer, message: Message, text: str) -> TeamAnswer | None:
    """Give an answer its edited text. Unless its author is from the team, that must be accepted anew."""
    if text == answer.text or message.edited_at < answer.edited_at:
        return answer
    is_trusted = await is_team(services, message.author.id, answer.thread)
    answer = replace(answer, text=text, edited_at=message.edited_at)
    try:
        answer = await with_quoted_pages(services.library, answer)
    except LibraryError:  # accepting it looks for its quotations again
        is_trusted = False
    if not is_trusted:
        answer = replace(answer, is_accepted=False, accepted_by="")
    return await team_answers(services).store.save(answer)


def _text_in(services: Services, message: Message, answer: TeamAnswer) -> str:
    """Empty if the message is no longer a correction, or has grown too long."""
    text = message.text
    if answer.corrects:
        command = services.parse_command(message)
        text = command.argument if command and command.name == "correct" else ""
    return text if len(text) <= LONGEST_TEXT else ""


def _still_in(question: str, message: Message) -> str:
    """The question without the words that its asker has removed. Their new words were never accepted, and stay out."""
    kept = {*indexed_words(message.text).split()}
    return " ".join(word for word in question.split() if kept and kept >= {*indexed_words(word).split()})
