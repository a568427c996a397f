"""Numbers the sources, and checks every citation number and link that the model writes."""

from agent_core.grounding.citations.answers import cite, safe_draft
from agent_core.grounding.citations.passages import supporting_passage
from agent_core.grounding.citations.sources import Sources

__all__ = ["Sources", "cite", "safe_draft", "supporting_passage"]
