"""Tells whether a follow-up answer that cites nothing should be checked against the sources of earlier turns.

A model that answers from what it read earlier often leaves out the citation. Checking every such answer would cost a
request for "You're welcome", and would call an answer on a new subject unsupported by sources that are not about it.
"""

import re
from collections.abc import Iterable

from agent_core.grounding.claims import admits_ignorance, split_claims
from agent_core.text.passages import terms

_CLAUSE_END = re.compile(r"[,;:—–]\s| [—–-] |\bbut\b")
_COURTESY = re.compile(
    r"\b(?:you(?:['’]re| are) (?:\w+ )?(?:welcome|right)|no (?:problem|worries)|any ?time\W*$|my pleasure|sorry"
    r"|(?:glad|happy|here) (?:to|I|it|that)|hope (?:that|this|it)|let me know|feel free|good luck|thanks|thank you"
    r"|if you (?:have|need) (?:any )?(?:more|other|further|anything|questions))",
    re.I,
)


def returns_to_sources(question: str, answer: str, subject: Iterable[str], passages: Iterable[str]) -> bool:
    """Whether the answer states something about what earlier turns looked up.

    `subject` is those turns' questions and answers and their sources' titles. `passages` are the sources' texts.
    """
    if not (said := terms(" ".join(_statements(answer)))):
        return False
    if all(term[0].isdigit() for term in said) or (said | terms(question)) & terms(" ".join(subject)):
        return True
    return 2 * len(said & terms(" ".join(passages))) >= len(said)


def _statements(answer: str) -> list[str]:
    """The answer's clauses, without its questions, courtesies and admissions of not knowing. A figure always counts."""
    return [
        clause
        for claim in split_claims(answer)
        if not claim.text.endswith(("?", "？"))
        for clause in _CLAUSE_END.split(claim.text)
        if any(map(str.isdigit, clause)) or not (_COURTESY.search(clause) or admits_ignorance(clause))
    ]
