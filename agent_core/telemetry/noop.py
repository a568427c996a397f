"""The `Telemetry` interface, whose base class does nothing and is used when tracing is off."""

from contextlib import AbstractContextManager, nullcontext

from agent_core.agent import Agent
from agent_core.conversation import Message


class Telemetry:
    """The hooks that the runtime calls. Here they do nothing, and `Tracing` overrides them."""

    def turn(self, message: Message, *, resumed: bool) -> AbstractContextManager[None]:
        """Wrap one attempt at a turn. Every span that starts inside belongs to the turn's trace."""
        return nullcontext()

    def stage(self, name: str) -> AbstractContextManager[None]:
        """Wrap a part of a turn that happens outside the agent."""
        return nullcontext()

    def instrument(self, agent: Agent) -> Agent:
        """Return the agent with its runs, model calls and tool calls traced. Copies made by `replace` stay traced."""
        return agent

    def ended(self, outcome: str) -> None:
        """Record the outcome, from inside `turn`: answered, silent, failed or undelivered."""

    def rated(self, asked: Message, *, good: bool) -> None:
        """Add a rating to the trace of the turn that answered `asked`. Any process may call this, at any later time."""
