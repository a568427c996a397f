"""Words the line that tells the asker what the checks doubted. It is a hint, and never a verdict."""

import re

from agent_core.conversation import Answer, Claim
from agent_core.text.passages import shorten

_MOST_QUOTED = 2
_QUOTE_CHARS = 60


def hint(answer: Answer, *, claims: bool = True) -> str:
    """Return plain text, or "" if nothing is in doubt. A sentence whose figure is listed is not quoted as well."""
    parts = [f"Not found in the sources: {'; '.join(answer.unverified)}"] if answer.unverified else []
    if doubted := [claim for claim in answer.claims if claims and claim.doubt not in ("", "figure")]:
        more = f" and {len(doubted) - _MOST_QUOTED} more" if len(doubted) > _MOST_QUOTED else ""
        quoted = ", ".join(map(_quoted, doubted[:_MOST_QUOTED]))
        parts.append(f"Worth checking against the sources: {quoted}{more}. Say “why” to compare.")
    return ". ".join(parts)


def _quoted(claim: Claim) -> str:
    words = re.sub(r" ?\[\d+\]|[*`]|\]\([^)\s]*\)|\[", "", claim.text).replace("|", " ").split()
    elsewhere = f" (perhaps from [{claim.source}])" if claim.doubt == "miscited" else ""
    return f"“{shorten(' '.join(words).rstrip('.'), _QUOTE_CHARS)}”{elsewhere}"
