"""Which features Footnote has. To add one, add a line here. To remove one, delete its line and its folder."""

from contextlib import AbstractAsyncContextManager
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from agent_core import agent
from agent_core.settings import Settings
from agent_core.tools import Tool

if TYPE_CHECKING:
    from agent_core.runtime.feature import Registry

# Commands are matched, tools are offered and hooks are called in this order. Two things depend on it: weather gets
# "I was freezing" before feedback judges it, and research comes last so that its report holds all the others' notes.
FEATURES = (
    "agent_core.features.weather.feature:WeatherFeature",
    "agent_core.features.feedback.feature:FeedbackFeature",
    "agent_core.features.messages.feature:MessagesFeature",
    "agent_core.features.library.feature:LibraryFeature",
    "agent_core.features.files.feature:FilesFeature",
    "agent_core.features.support.feature:SupportFeature",
    "agent_core.features.answers.feature:AnswersFeature",
    "agent_core.features.digest.feature:DigestFeature",
    "agent_core.features.schedules.feature:SchedulesFeature",
    "agent_core.features.research.feature:ResearchFeature",
)


def load_features() -> "Registry":
    """Import the features. The runtime's own commands and stored kinds come last, as one more."""
    from agent_core.runtime.core import CoreFeature
    from agent_core.runtime.feature import Registry

    return Registry((*map(resolve_name, FEATURES), CoreFeature))


class Agent(agent.Agent):
    """The agent that programs import from `agent_core`. Its default tools include those of the features."""

    @staticmethod
    def _open_default_tools(settings: Settings) -> AbstractAsyncContextManager[list[Tool]]:
        return load_features().open_tools(settings)
