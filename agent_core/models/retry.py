"""`RetryingModel` retries failed requests with backoff, and switches to the fallback model when the first is down."""

import asyncio
import logging
import random
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from agent_core.conversation import AnswerText, Retraction
from agent_core.models.endpoint import Endpoint
from agent_core.models.errors import FaultKind, ProviderFault
from agent_core.models.profile import ModelProfile
from agent_core.models.protocol import Completion, Model, ModelError, Request, ToolSpec, UserEntry
from agent_core.models.tool_compat import ToolCompatEndpoint

log = logging.getLogger(__name__)

FIRST_WAIT = 0.5  # seconds; it doubles with each try
LONGEST_WAIT = 16
FALLBACK_DELAY_SECONDS = 1  # retries that are due this soon after the start come before the other model's first try
COOLDOWN_SECONDS = 30  # how long the fallback goes first once it has had to take over
_ABOUT_THE_REQUEST = (FaultKind.REFUSED, FaultKind.FILTERED, FaultKind.BAD_CALL)


@dataclass(slots=True, eq=False)
class _Candidate:
    endpoint: Endpoint
    request: Request
    due: float
    faults: list[FaultKind] = field(default_factory=list)
    error: ModelError | None = None
    down: bool = False


class RetryingModel:
    profile = ModelProfile()

    def __init__(self, endpoints: Sequence[Endpoint], portable: bool = False, others: Sequence[Model] = ()) -> None:
        """`portable` adapts the tools to each provider (see tool_compat.py). The built-in model does not need that.

        One of the `others` takes each request that names it.
        """
        self._others = {model.name: model for model in others}
        self._streams = {each: ToolCompatEndpoint(each).stream if portable else each.stream for each in endpoints}
        self.name = endpoints[0].provider.model
        self._endpoints = endpoints
        self._cooldown_until = 0.0

    def warm_up(self, system: str, tools: Sequence[ToolSpec]) -> None:
        """A hosted model needs no warming up."""

    def stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        return self._others[request.model].stream(request) if request.model in self._others else self._stream(request)

    async def _stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        clock = asyncio.get_running_loop().time
        order = self._endpoints[::-1] if clock() < self._cooldown_until else self._endpoints
        candidates = [
            _Candidate(endpoint, request, clock() + FALLBACK_DELAY_SECONDS * place)
            for place, endpoint in enumerate(order)
        ]
        left = list(candidates)
        while left:
            candidate, shown = min(left, key=lambda candidate: candidate.due), False
            if candidate.faults:
                await asyncio.sleep(candidate.due - clock())
            try:
                async with aclosing(self._streams[candidate.endpoint](candidate.request)) as events:
                    async for event in events:
                        shown = isinstance(event, AnswerText)
                        if isinstance(event, Completion) and candidates[0].down and candidate is not candidates[0]:
                            self._cooldown_until = clock() + COOLDOWN_SECONDS if order is self._endpoints else 0
                        yield event
                return
            except ProviderFault as fault:
                if shown:
                    yield Retraction()
                if not _plan_retry(candidate, fault, clock()):
                    left.remove(candidate)
        errors = [candidate.error for candidate in candidates if candidate.error]
        raise ModelError(str(errors[0]), " ".join(error.fix for error in errors))


def _plan_retry(candidate: _Candidate, fault: ProviderFault, now: float) -> bool:
    """Record a fault, and say whether to try this model again. Raises `ContextOverflow`, which the caller must fix."""
    endpoint, cause = candidate.endpoint, candidate.endpoint.cause(fault)
    if simpler := _simpler(candidate.request, fault):
        log.info("The model %s gets a simpler request: %s", endpoint.provider.model, cause)
        candidate.request = simpler
        return True
    candidate.error = fault.error(endpoint.provider, cause)
    if fault.kind is FaultKind.OVERFLOW:
        raise candidate.error from None
    backoff = min(FIRST_WAIT * 2 ** len(candidate.faults), LONGEST_WAIT) * random.uniform(0.75, 1)
    candidate.due = now + (backoff if fault.retry_after is None else fault.retry_after)
    candidate.faults.append(fault.kind)
    candidate.down = fault.kind not in _ABOUT_THE_REQUEST
    advice = fault.advice(endpoint.provider, cause)  # if the fallback answers, this is all that the operator hears
    log.warning("The model %s failed on try %d: %s", endpoint.provider.model, len(candidate.faults), advice)
    return candidate.faults.count(fault.kind) < fault.kind.tries and candidate.due < candidate.request.deadline


def _simpler(request: Request, fault: ProviderFault) -> Request | None:
    """The request without the pictures, tools or schema that may have caused the fault. None if there are none.

    Providers have no common error for a model that cannot see images, so any refusal drops the pictures.
    """
    has_pictures = any(isinstance(entry, UserEntry) and entry.pictures for entry in request.entries)
    if has_pictures and (fault.kind is FaultKind.REFUSED or "image" in str(fault).lower()):
        return without_pictures(request)
    if request.tools and not request.may_call and (fault.kind is FaultKind.BAD_CALL or "tool_choice" in str(fault)):
        return replace(request, tools=())  # Groq refuses the reply of a model that calls a tool all the same
    if request.schema and fault.kind is FaultKind.REFUSED:
        return replace(request, schema=None)
    return None


def without_pictures(request: Request) -> Request:
    note = "\n\n(An image is attached, but you cannot see it. Say so, and do not guess what it shows.)"
    entries = [
        UserEntry(entry.text + note) if isinstance(entry, UserEntry) and entry.pictures else entry
        for entry in request.entries
    ]
    return replace(request, entries=entries)
