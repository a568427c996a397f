"""Messages for the inbox, and ways to get them out again."""

from agent_core.conversation import Author, Message, ThreadId

LANE = "slack"


def message(name, thread=None, author=None, space="T1", **more):
    """By default it has a thread and an author of its own."""
    place = ThreadId("slack", space, "C1", str(thread or name))
    return Message(str(name), place, Author(str(author or name)), **{"text": f"text of {name}", "sent_at": 1.5, **more})


def names(tickets):
    return [ticket.message.id for ticket in tickets]


async def next_ticket(inbox):
    while not (tickets := await inbox.take([LANE], 1)):
        pass
    return tickets[0]


async def drain(inbox, count):
    """Finish so many messages one by one, and return their names."""
    tickets = []
    for _ in range(count):
        tickets.append(await next_ticket(inbox))
        await inbox.finish(tickets[-1])
    return names(tickets)
