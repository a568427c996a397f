"""Judges each claim of an answer by the passages that come closest to it."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from agent_core.conversation import Claim, Doubt, Source
from agent_core.grounding.claims.conflicts import conflicting
from agent_core.grounding.claims.novelty import THRESHOLD, Novelty
from agent_core.grounding.claims.passages import Excerpt, Passages
from agent_core.grounding.claims.statements import Statement, statements_in
from agent_core.grounding.claims.vocabulary import CAPITALISED
from agent_core.grounding.claims.words import Wording, language_of
from agent_core.grounding.figures import unverified_figures
from agent_core.grounding.figures.parser import figures_in

_RESULT = re.compile(r"^[^=\n]{0,300}\d[^=\n]{0,40} [=≈] (-?\d[\d,.]*)", re.M)  # as a sum or a conversion is given
_BORNE_OUT = 0.7  # the share of its stems that one sentence must hold for a claim to be that source's


@dataclass(frozen=True, slots=True)
class Weighing:
    """Everything that is known about a claim before the novelty threshold is applied."""

    statement: Statement
    novelty: Novelty
    doubt: Doubt  # from the rules, which need no threshold
    passage: Excerpt | None


def check_claims(
    answer: str, sources: Sequence[Source], question: str = "", unverified: Collection[str] | None = None
) -> tuple[Claim, ...]:
    """Each claim of the answer, with any doubt about it. There are none where the check abstains.

    A source with no number is evidence that cannot be cited, such as a file's text or a query's rows.
    `unverified` is what the figure check said, if it has run.
    """
    claims = []
    for each in weigh(answer, sources, question, unverified):
        start, end = each.statement.start, each.statement.end
        doubt = "unfound" if each.novelty.score > THRESHOLD else each.doubt
        claims.append(Claim(answer[start:end], start, end, doubt, each.passage.source if each.passage else 0))
    return tuple(claims)


def weigh(
    answer: str, sources: Sequence[Source], question: str = "", unverified: Collection[str] | None = None
) -> Iterator[Weighing]:
    statements = list(statements_in(answer))
    if not (statements and any(source.text.strip() for source in sources)):
        return
    if unverified is None:
        unverified = unverified_figures(answer, [question, *(f"{source.title}\n{source.text}" for source in sources)])
    new_figures = {label.strip("$€£¥₹%") for label in unverified}
    language = language_of(prose := " ".join(statement.prose for statement in statements))
    if not language or (language == "LATIN" and prose.isascii()):  # too terse to tell
        language = language_of(question) or language
    passages, asked = Passages(sources), Wording.of(question, language)
    spoken = passages.languages or {0: language_of(max((source.text for source in sources), key=len))}
    foreign = {number for number, theirs in spoken.items() if language and theirs and theirs != language}
    results = [float(found.rstrip(".").replace(",", "")) for found in _results(sources)]

    for statement in statements:
        claim, cited = Wording.of(statement.prose, language), statement.cited & passages.languages.keys()
        if not claim.terms:
            continue
        near = passages.near(claim)
        if foreign & (cited or {each.source for each in near[:1]}) or (not cited and 2 * len(foreign) >= len(spoken)):
            continue
        has_new_figure = bool(new_figures) and any(
            figure.text in new_figures for figure in figures_in(statement.prose.replace("*", ""))
        )
        if results and not has_new_figure and _reports(statement.prose, results):
            continue
        own = passages.near(claim, cited) if cited else near
        doubt, passage = _doubt(claim, near, own, asked)
        if has_new_figure:
            doubt = "figure"
        elif not doubt and any(passages.lack(name) and name.isdisjoint(asked.terms) for name in _names(claim)):
            doubt = "unfound"
        yield Weighing(statement, Novelty.of(claim, near, asked), doubt, passage)


def closest_passages(claims: Sequence[Claim], sources: Sequence[Source]) -> list[str]:
    """For each claim the sentence by which it was judged, or nothing if `sources` do not hold one."""
    passages, found = Passages(sources), []
    for claim in claims:
        wording = Wording.of(re.sub(r"\[\d+\]", " ", claim.text))
        near = passages.near(wording, {claim.source})
        passage = conflicting(wording, near) if claim.doubt == "conflict" else None
        found.append((passage or near[0]).text if near else "")
    return found


def _doubt(claim: Wording, near: list[Excerpt], own: list[Excerpt], asked: Wording) -> tuple[Doubt, Excerpt | None]:
    """Return the rules' doubt about a claim, and the passage behind it. `own` are passages of the cited sources."""
    if conflict := conflicting(claim, near):
        return "conflict", conflict
    if not (best := next(iter(near), None)):
        return "", None
    if own and len(own[0].shared(claim)) >= len(best.shared(claim)):
        return "", own[0]
    if own is not near and best.source and best.source not in {passage.source for passage in own}:
        # What the claim has from that other source, and from nowhere in its own.
        borrowed = best.shared(claim).difference(*(passage.shared(claim) for passage in own))
        telling = {stem for at, stem in enumerate(claim.stems) if claim.is_number(at) or (at and claim.is_name(at))}
        is_theirs = len(best.shared(claim)) >= _BORNE_OUT * len(claim.terms)
        adds_nothing = not any(passage.shared(claim) & telling - best.shared(claim) for passage in own)
        if is_theirs and adds_nothing and (2 * len(borrowed) >= len(claim.terms) or borrowed & telling - asked.terms):
            return "miscited", best
    return "", best


def _names(claim: Wording) -> Iterator[set[str]]:
    """The stems of each name, but for the label in "Cost: …" and words that the calendar supplies."""
    colon = claim.words.index(":") if ":" in claim.words[:8] else 0
    for is_name, run in groupby(range(colon, len(claim.words)), claim.is_name):
        places = list(run)
        if is_name and CAPITALISED.isdisjoint(claim.lowered[place] for place in places):
            yield {claim.stems[place] for place in places}


def _results(sources: Sequence[Source]) -> Iterator[str]:
    for source in sources:
        yield from (found for found in _RESULT.findall(source.text) if found.rstrip(".").count(".") < 2)


def _reports(prose: str, results: Sequence[float]) -> bool:
    """Whether a sentence gives one of the calculator's results, however rounded."""
    readings = [reading for figure in figures_in(prose) for reading in figure.readings]
    return any(abs(reading.value - abs(result)) <= reading.step / 2 for reading in readings for result in results)
