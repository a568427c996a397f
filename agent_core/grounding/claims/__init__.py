"""The claim check: looks for each sentence of an answer in the evidence, with no model call."""

from agent_core.grounding.claims.check import check_claims, closest_passages
from agent_core.grounding.claims.hint import hint

__all__ = ["check_claims", "closest_passages", "hint"]
