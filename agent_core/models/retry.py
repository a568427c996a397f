"""`RetryingModel` retries failed requests with backoff, and switches to the fallback model when the first is down."""

import asyncio
import logging
import random
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from agent_core.conversation import AnswerText, Retraction
from agent_core.models.endpoint import Endpoint
from agent_core.models.errors import FaultKind, ProviderFault
from agent_core.models.profile import ASSUMED, ModelProfile
from agent_core.models.protocol import (
    Completion,
    ContextOverflow,
    Model,
    ModelEntry,
    ModelError,
    Request,
    ToolSpec,
    UserEntry,
)
from agent_core.models.window_guard import WindowGuard

log = logging.getLogger(__name__)

FIRST_WAIT = 0.5  # seconds; it doubles with each try
LONGEST_WAIT = 16
FALLBACK_DELAY_SECONDS = 1  # retries that are due this soon after the start come before the other model's first try
COOLDOWN_SECONDS = 30  # how long the fallback goes first once it has had to take over
_BAD_THINKING = re.compile(r"thinking`? block")  # Claude refuses one whose signature no longer holds
_ABOUT_THE_REQUEST = (FaultKind.REFUSED, FaultKind.FILTERED, FaultKind.BAD_CALL)

Route = WindowGuard | Endpoint  # the built-in model needs no guard, since its server reports an overflow


@dataclass(slots=True, eq=False)
class _Candidate:
    route: Route
    request: Request
    due: float
    faults: list[FaultKind] = field(default_factory=list)
    error: ModelError | None = None
    down: bool = False


class RetryingModel:
    def __init__(self, routes: Sequence[Route], verifier: Model | None = None) -> None:
        """`routes` are the first model and any fallback. `verifier` takes the requests that name it."""
        self.name = _endpoint(routes[0]).provider.model
        self.routes, self._verifier = routes, verifier
        self._cooldown_until = 0.0
        self._profile = ModelProfile()

    @property
    def profile(self) -> ModelProfile:
        window = first.window if isinstance(first := self.routes[0], WindowGuard) else ASSUMED
        verifier_window = self._verifier.profile.window if self._verifier else None
        if window is not self._profile.window or verifier_window is not self._profile.verifier_window:
            self._profile = ModelProfile(window, verifier_window)
        return self._profile

    def warm_up(self, system: str, tools: Sequence[ToolSpec]) -> None:
        """A hosted model needs no warming up."""

    def stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        if self._verifier and request.model == self._verifier.name:
            return self._verifier.stream(request)
        return self._stream(request)

    async def _stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        clock = asyncio.get_running_loop().time
        order = self.routes[::-1] if clock() < self._cooldown_until else self.routes
        candidates = [
            _Candidate(route, request, clock() + FALLBACK_DELAY_SECONDS * place) for place, route in enumerate(order)
        ]
        first, left = candidates[0], list(candidates)

        def let_the_other_go_first() -> None:
            self._cooldown_until = clock() + COOLDOWN_SECONDS if order is self.routes else 0

        while left and not isinstance(first.error, ContextOverflow):
            candidate, shown = min(left, key=lambda candidate: candidate.due), False
            if candidate.faults:
                await asyncio.sleep(candidate.due - clock())
            try:
                async with aclosing(candidate.route.stream(candidate.request)) as events:
                    async for event in events:
                        shown = isinstance(event, AnswerText)
                        if isinstance(event, Completion) and first.down and candidate is not first:
                            let_the_other_go_first()
                        yield event
                return
            except ProviderFault as fault:
                if shown:
                    yield Retraction()
                if not _plan_retry(candidate, fault, clock()):
                    left.remove(candidate)
        errors = [candidate.error for candidate in candidates if candidate.error]
        if first.down and isinstance(errors[-1], ContextOverflow):
            # Only a model with a smaller window is left. The caller shortens the request, and that model gets it.
            let_the_other_go_first()
            errors.reverse()
        raise type(errors[0])(str(errors[0]), " ".join(error.fix for error in errors))


def _endpoint(route: Route) -> Endpoint:
    return route.endpoint if isinstance(route, WindowGuard) else route


def _plan_retry(candidate: _Candidate, fault: ProviderFault, now: float) -> bool:
    """Record a fault, and say whether to try this model again."""
    endpoint = _endpoint(candidate.route)
    cause = endpoint.cause(fault)
    if simpler := _simpler(candidate.request, fault):
        log.info("The model %s gets a simpler request: %s", endpoint.provider.model, cause)
        candidate.request = simpler
        return True
    candidate.error = fault.error(endpoint.provider, cause)
    if isinstance(candidate.error, ContextOverflow):
        candidate.down = False
        return False
    backoff = min(FIRST_WAIT * 2 ** len(candidate.faults), LONGEST_WAIT) * random.uniform(0.75, 1)
    candidate.due = now + (backoff if fault.retry_after is None else fault.retry_after)
    candidate.faults.append(fault.kind)
    candidate.down = fault.kind not in _ABOUT_THE_REQUEST
    advice = fault.advice(endpoint.provider, cause)  # if the fallback answers, this is all that the operator hears
    log.warning("The model %s failed on try %d: %s", endpoint.provider.model, len(candidate.faults), advice)
    return candidate.faults.count(fault.kind) < fault.kind.tries and candidate.due < candidate.request.deadline


def _simpler(request: Request, fault: ProviderFault) -> Request | None:
    """The request without the thinking, pictures, tools or schema that may have caused the fault, if it has any.

    Providers have no common error for a model that cannot see images, so any refusal drops the pictures.
    """
    is_signed = any(isinstance(entry, ModelEntry) and entry.native for entry in request.entries)
    if is_signed and fault.kind is FaultKind.REFUSED and _BAD_THINKING.search(str(fault)):
        entries = [replace(entry, native=None) if isinstance(entry, ModelEntry) else entry for entry in request.entries]
        return replace(request, entries=entries)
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
