"""Finds the other documents that a claim draws on. The verifier gives only one quotation, even if it joins several."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from agent_core.conversation import Source
from agent_core.text.passages import sentences, terms


def further_quotations(
    claim: str, own: Sequence[Source], read: Sequence[Source], cited: Collection[int]
) -> list[Source]:
    """Return the sentences in `read` that supply the words of the claim which its `own` passages lack.

    Sources that the claim cites come first. Any other must supply a figure or two words, since one may be chance.
    """
    missing = terms(claim).difference(*(terms(f"{each.title} {each.text_with_context}") for each in own))
    found = []
    for source in sorted(read, key=lambda each: each.number not in cited):
        if not (missing and missing & terms(source.text)):
            continue
        parts = {each: terms(each) for line in source.text.splitlines() for each in sentences(line)}
        for sentence in sorted(parts, key=lambda each: -len(parts[each] & missing)):
            supplied = parts[sentence] & missing
            if len(supplied) >= (1 if source.number in cited else 2) or any(word[0].isdigit() for word in supplied):
                found.append(replace(source, text=sentence))
                missing -= supplied
    return found
