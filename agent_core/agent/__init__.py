"""The agent: it answers a question with tools and sources, and knows no chat and no store."""

from agent_core.agent.loop import Agent
from agent_core.agent.question import Exchange, Material, PastTurn, Question
from agent_core.agent.tool_calls import Approver

__all__ = ["Agent", "Approver", "Exchange", "Material", "PastTurn", "Question"]
