"""The figure check: looks for each figure of an answer in the evidence, with no model call."""

from agent_core.grounding.figures.check import unverified_figures

__all__ = ["unverified_figures"]
