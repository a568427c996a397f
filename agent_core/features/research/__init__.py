"""Deep research: agents working for an agent. Like the agent, it knows no chat and no store."""

from agent_core.features.research.checkpoint import Checkpoint
from agent_core.features.research.evidence import INVESTIGATE
from agent_core.features.research.plan import Inquiry, Plan
from agent_core.features.research.runner import Research
from agent_core.features.research.slots import Slots

__all__ = ["INVESTIGATE", "Checkpoint", "Inquiry", "Plan", "Research", "Slots"]
