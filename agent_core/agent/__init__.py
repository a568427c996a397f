"""The agent: it answers a question with tools and sources, and knows no chat and no store."""

from agent_core.agent.loop import Agent
from agent_core.agent.question import Exchange, Material, PastTurn, Question
from agent_core.agent.tool_calls import Gate

__all__ = ["Agent", "Exchange", "Gate", "Material", "PastTurn", "Question"]
