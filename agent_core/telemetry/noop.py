"""What the assistant tells telemetry."""

from contextlib import AbstractContextManager, nullcontext

from agent_core.agent import Agent
from agent_core.conversation import Message


class Telemetry:
    """This one is off: it does nothing, and wraps nothing."""

    def turn(self, message: Message, *, resumed: bool) -> AbstractContextManager[None]:
        """Around one attempt at a turn. All that starts within it belongs to the turn's trace."""
        return nullcontext()

    def stage(self, name: str) -> AbstractContextManager[None]:
        """Around a part of a turn that is no work of the agent's."""
        return nullcontext()

    def instrument(self, agent: Agent) -> Agent:
        """The agent, with its runs, model calls and tool calls traced. So are those of any `replace` of it."""
        return agent

    def ended(self, outcome: str) -> None:
        """Within `turn`: answered, silent, failed or undelivered."""

    def rated(self, asked: Message, *, good: bool) -> None:
        """At any time, in any process."""
