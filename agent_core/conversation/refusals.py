"""`RequestRefused`, by which any command says that it cannot do what it was asked."""

from agent_core.conversation.replies import Audience


class RequestRefused(Exception):
    """The text tells the person why, or asks for what is missing. If a command raises it, that text is the reply."""

    audience = Audience.THREAD  # who sees the reply
