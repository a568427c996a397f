"""What a tool may know about the turn that calls it."""

from dataclasses import dataclass, field
from typing import Literal

from agent_core.conversation import Audience, Author, ThreadId
from agent_core.settings import Settings
from agent_core.tools.cache import Cache
from agent_core.tools.http import Http
from agent_core.tools.outbound_guard import OutboundGuard


@dataclass(frozen=True, slots=True)
class Comfort:
    """The limits past which a person finds the weather cold, hot, cloudy or windy."""

    cold: float = 15  # °C
    hot: float = 28  # °C
    cloudy: float = 70  # per cent of the sky
    windy: float = 30  # km/h


@dataclass(frozen=True, slots=True)
class Preferences:
    home: str = ""
    units: Literal["metric", "imperial"] = "metric"
    comfort: Comfort = Comfort()


@dataclass(frozen=True, slots=True)
class Conditions:
    """Weather that a person was told about, in the units of `Comfort`."""

    temperature: float | None = None
    cloud: float | None = None
    wind: float | None = None


@dataclass(frozen=True, slots=True)
class Context:
    """A tool gets this by declaring a parameter of this type, which the model never sees."""

    settings: Settings
    http: Http
    cache: Cache
    question: str = ""
    preferences: Preferences = Preferences()
    budget: int = 6_000  # characters that the model can take from one result
    known_urls: set[str] = field(default_factory=set)  # given by a person or by a tool's result
    reported: list[Conditions] = field(default_factory=list)  # `weather` adds what it reports, for later feedback
    # These come from the platform's event, never from the model. Outside a chat there is no asker and no thread.
    asker: Author | None = None
    thread: ThreadId | None = None
    audience: Audience = Audience.THREAD  # who will read the answer: all in the thread, or (`PRIVATE`) the asker alone
    notes: list[str] = field(default_factory=list)  # a tool adds what the asker must be told, such as what it left out
    outbound: OutboundGuard = field(default_factory=OutboundGuard)
