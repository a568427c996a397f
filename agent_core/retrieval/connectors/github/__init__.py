"""The connector for GitHub. It recognises no address yet."""

from agent_core.retrieval.connectors.base import Connector
from agent_core.retrieval.types import Collection
from agent_core.settings import Settings


class GitHubConnector(Connector):
    @classmethod
    def collection_at(cls, address: str, settings: Settings) -> Collection | None:
        return None
