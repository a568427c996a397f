"""What a tool may know about the turn that calls it."""

from dataclasses import dataclass, field

from agent_core.conversation import Audience, Author, ThreadId
from agent_core.settings import Settings
from agent_core.tools.cache import Cache
from agent_core.tools.http import Http
from agent_core.tools.outbound_guard import OutboundGuard
from agent_core.tools.reading import Reading


@dataclass(frozen=True, slots=True)
class Context:
    """A tool gets this by declaring a parameter of this type, which the model never sees."""

    settings: Settings
    http: Http
    cache: Cache
    question: str = ""
    budget: int = 6_000  # characters that the model can take from one result
    known_urls: set[str] = field(default_factory=set)  # given by a person or by a tool's result
    # These come from the platform's event, never from the model. Outside a chat there is no asker and no thread.
    asker: Author | None = None
    thread: ThreadId | None = None
    audience: Audience = Audience.THREAD  # who will read the answer: all in the thread, or (`PRIVATE`) the asker alone
    notes: list[str] = field(default_factory=list)  # a tool adds what the asker must be told, such as what it left out
    outbound: OutboundGuard = field(default_factory=OutboundGuard)
    reading: Reading = field(default_factory=Reading)
    needs_guidance: bool = False  # as in `ModelProfile`: the model is small, and seldom searches twice unaided
