"""Scoring the agent on questions with known answers, beside the same model with no tools."""

from agent_core.evaluation.cases import BUILT_IN, Case, read_cases
from agent_core.evaluation.runner import Arm, Attempt, Evaluation
from agent_core.evaluation.scoring import Score, Summary, score, score_of, summarise

__all__ = [
    "BUILT_IN",
    "Arm",
    "Attempt",
    "Case",
    "Evaluation",
    "Score",
    "Summary",
    "read_cases",
    "score",
    "score_of",
    "summarise",
]
