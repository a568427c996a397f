"""Scores how likely a claim is to be invented, by how much of its wording is not in the evidence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from agent_core.grounding.claims.passages import Excerpt
from agent_core.grounding.claims.words import Wording


class Novelty(NamedTuple):
    """How much of a claim is in neither the passages near it nor the question."""

    stems: float  # ln(1 + new stems)
    pairs: float  # the share of neighbouring stems that are new as a pair
    missing: float  # the share of stems that the closest sentence lacks

    @classmethod
    def of(cls, claim: Wording, near: Sequence[Excerpt], asked: Wording) -> "Novelty":
        stems = (claim.terms - asked.terms).difference(*(passage.shared(claim) for passage in near))
        pairs = (claim.pairs - asked.pairs).difference(*(passage.wording.pairs for passage in near))
        held = max(len(near[0].shared(claim)) if near else 0, len(claim.terms & asked.terms))
        return cls(math.log1p(len(stems)), len(pairs) / max(len(claim.pairs), 1), 1 - held / len(claim.terms))

    @property
    def score(self) -> float:
        """The log-odds that a person would mark the claim."""
        return INTERCEPT + sum(weight * value for weight, value in zip(WEIGHTS, self, strict=True))


# A logistic regression, as `python -m tests.benchmarks.claims` fits and prints it.
INTERCEPT = -4.84
WEIGHTS = (0.74, 1.48, 1.78)
THRESHOLD = -0.57
