"""Finds claims that use a passage's words but contradict it: by a "not", an opposite, or another figure or name.

Counting new words cannot detect these. Each rule needs a passage that is clearly about the same thing, and does not
apply if another such passage agrees with the claim.
"""

from collections.abc import Callable, Iterator, Sequence

from agent_core.grounding.claims.passages import Excerpt
from agent_core.grounding.claims.vocabulary import HIDDEN_NEGATIONS, NEGATIONS, OPPOSITES
from agent_core.grounding.claims.words import Wording

_ALIKE = 0.65  # the share of a claim's stems that a passage must hold to be about the same thing
_ALIKE_BUT_FOR_IT = 0.75  # the same, leaving aside the figure or name in question
_NOT_DENYING = frozenset({"only", "just", "all", "always", "matter", "doubt", "more", "less", "later", "yet"})
_DENYING = NEGATIONS | HIDDEN_NEGATIONS
_CLAUSE_ENDS = frozenset({".", ",", ";", ":", "(", ")", "—", "but", "while", "whereas", "because", "if", "although"})


def conflicting(claim: Wording, near: Sequence[Excerpt]) -> Excerpt | None:
    """The passage that seems to say otherwise, if there is one."""
    if near and (most := len(near[0].shared(claim))) >= max(2, _ALIKE * len(claim.terms)):
        alike = [passage for passage in near if len(passage.shared(claim)) == most]
        if any(all(rule(claim, passage.wording) for passage in alike) for rule in (_denies, _opposes, _reverses)):
            return alike[0]
    return _swapped(claim, near)


def _denies(claim: Wording, passage: Wording) -> bool:
    """One denies what the other states, and the other has no denial of any kind."""
    return any(
        _DENYING.isdisjoint(plain.lowered) and any(about <= plain.terms for about in _denied(negative))
        for negative, plain in ((claim, passage), (passage, claim))
    )


def _denied(wording: Wording) -> Iterator[set[str]]:
    """For each denial, what it is about: the stem before it, and the first that it governs."""
    words = wording.lowered
    for place, word in enumerate(words[:-1]):
        if word not in NEGATIONS or wording.is_number(place + 1) or _NOT_DENYING & {*words[place + 1 : place + 3]}:
            continue
        end = next((end for end in range(place, len(words)) if words[end] in _CLAUSE_ENDS), len(words))
        before, governed = [*filter(None, wording.stems[:place])], [*filter(None, wording.stems[place + 1 : end])][:2]
        if not {*governed} <= {*before, *wording.stems[end:]}:  # "A has one, but B has not" states it too
            yield {*before[-1:], *governed}


def _opposes(claim: Wording, passage: Wording) -> bool:
    if not NEGATIONS.isdisjoint(claim.lowered + passage.lowered):
        return False  # "not higher" may well be "lower"
    for place, word in enumerate(claim.lowered):
        same, opposite = OPPOSITES.get(word, (frozenset(), frozenset()))
        if opposite and same.isdisjoint(passage.lowered) and opposite.isdisjoint(claim.lowered):
            theirs = [spot for spot, other in enumerate(passage.lowered) if other in opposite]
            if any(
                _fit(claim, place, passage, spot) and not _is_turned(claim, place, passage, spot) for spot in theirs
            ):
                return True
    return False


def _reverses(claim: Wording, passage: Wording) -> bool:
    """The same comparison, with its two sides changed round."""
    if "than" not in claim.lowered[1:] or "than" not in passage.lowered[1:]:
        return False
    place, spot = claim.lowered.index("than"), passage.lowered.index("than")
    ours, theirs = (OPPOSITES.keys() & wording.lowered for wording in (claim, passage))
    return bool(ours) and ours == theirs and _is_turned(claim, place, passage, spot)


def _is_turned(claim: Wording, place: int, passage: Wording, spot: int) -> bool:
    """Whether the two sides changed places too: "A is older than B" agrees with "B is younger than A"."""
    ours, theirs = set(claim.stems[:place]) - {""}, set(passage.stems[:spot]) - {""}
    return bool(ours & set(passage.stems[spot + 1 :]) - theirs and theirs & set(claim.stems[place + 1 :]) - ours)


def _swapped(claim: Wording, near: Sequence[Excerpt]) -> Excerpt | None:
    """The closest passage has another figure or name just where the claim has its own."""
    sharing = [(passage, passage.shared(claim)) for passage in near]
    if any(held == claim.terms for _, held in sharing):
        return None
    for is_kind in (Wording.is_number, Wording.is_name):
        for place, stem in enumerate(claim.stems):
            if not is_kind(claim, place):
                continue
            rest = claim.terms - _run(claim, place, is_kind)
            least = max(2, _ALIKE_BUT_FOR_IT * len(rest))
            rivals = [each for each, held in sharing if stem not in held and len(held & rest) >= least]
            rival = next((each for each in rivals if _has_another(claim, place, each.wording, is_kind)), None)
            if rival and not _is_borne_out(claim, place, near, rival, is_kind):
                return rival
    return None


def _has_another(claim: Wording, place: int, passage: Wording, is_kind: Callable[[Wording, int], bool]) -> bool:
    is_year = _is_year(claim.stems[place])
    for spot, stem in enumerate(passage.stems):
        if is_kind(passage, spot) and stem not in claim.terms and _is_year(stem) == is_year:
            # Any year stands in for a year. Names that share a word are often one name.
            needed = 0 if is_year else 2 if _run(passage, spot, is_kind).isdisjoint(claim.terms) else 4
            if _fit(claim, place, passage, spot) >= needed:
                return True
    return False


def _is_year(stem: str) -> bool:
    return len(stem) == 4 and stem.isdigit() and "1000" < stem < "2100"


def _is_borne_out(
    claim: Wording, place: int, near: Sequence[Excerpt], rival: Excerpt, is_kind: Callable[[Wording, int], bool]
) -> bool:
    """Whether the word may come from a second passage, which the claim joins to the first."""
    stem = claim.stems[place]
    holding = [passage for passage in near if stem in passage.shared(claim)]
    if not holding:  # a new figure or a wholly new name is for the other checks, which know of rounding
        return is_kind is Wording.is_number or _run(claim, place, is_kind).isdisjoint(rival.wording.terms)
    lacking = claim.terms - rival.shared(claim) - _run(claim, place, is_kind)
    others = [passage.shared(claim) - _run(claim, place, is_kind) for passage in holding]
    return any(lacking & held or rival.shared(claim) <= held for held in others)


def _run(wording: Wording, place: int, is_kind: Callable[[Wording, int], bool]) -> set[str]:
    """The stems of the whole name or figure of which this word is a part."""
    start, end = _ends(wording, place, is_kind)
    return set(wording.stems[start:end])


def _ends(wording: Wording, place: int, is_kind: Callable[[Wording, int], bool]) -> tuple[int, int]:
    start, end = place, place + 1
    while start and is_kind(wording, start - 1):
        start -= 1
    while end < len(wording.words) and is_kind(wording, end):
        end += 1
    return start, end


def _fit(claim: Wording, place: int, passage: Wording, spot: int) -> int:
    """How well two words fill the same gap: a point for each neighbouring stem, and word, that they have in common."""
    ours, theirs = _neighbours(claim, place), _neighbours(passage, spot)
    same = [bool(one) and one == other for one, other in zip(ours, theirs, strict=True)]
    return sum(same) if any(same[:2]) else 0


def _neighbours(wording: Wording, place: int) -> tuple[str, str, str, str]:
    """The stems before and after a word or the name that it is part of, and then the very words."""
    start, end = _ends(wording, place, Wording.is_name) if wording.is_name(place) else (place, place + 1)
    return (
        next(filter(None, reversed(wording.stems[:start])), ""),
        next(filter(None, wording.stems[end:]), ""),
        "".join(wording.lowered[start - 1 : start]),
        "".join(wording.lowered[end : end + 1]),
    )
