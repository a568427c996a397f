"""`Tracing`, the telemetry that exports: each turn's root span, and the ratings that are added to its trace later.

The trace id and the root span's id are derived from the message. So every attempt at a turn, on any worker, adds to the
same trace, and a rating finds the trace with nothing stored. The turn's id in the log is a prefix of the trace id,
except for an edited question, since each edit has a trace of its own.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

from opentelemetry import trace
from opentelemetry.context import Context as OtelContext
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace import NonRecordingSpan, SpanContext, SpanKind, StatusCode, TraceFlags

from agent_core.agent import Agent
from agent_core.conversation import Message
from agent_core.settings import Settings
from agent_core.telemetry.collector import Collector, next_ids
from agent_core.telemetry.instrumentation import instrument
from agent_core.telemetry.noop import Telemetry
from agent_core.telemetry.spans import TurnSpans, current, made_current, recorded


class Tracing(Telemetry):
    def __init__(self, collector: Collector, settings: Settings) -> None:
        self._tracer, self._sampler, self._settings = collector.tracer, collector.provider.sampler, settings

    @contextmanager
    def turn(self, message: Message, *, resumed: bool) -> Iterator[None]:
        taken = time.time_ns()
        sent = min(int(message.sent_at * 1e9), taken)  # by the platform's clock
        about: dict[str, str | bool] = {
            "gen_ai.conversation.id": message.thread.key,
            "user.id": message.account,
            "footnote.turn": message.turn,
            "footnote.platform": message.thread.platform,
            "footnote.resumed": resumed,
        }
        chosen = next_ids.set(_ids_of(message))
        root = self._tracer.start_span("turn", OtelContext(), SpanKind.CONSUMER, about, start_time=sent)
        next_ids.reset(chosen)
        token = current.set(TurnSpans(self._tracer, self._settings, message.thread.key, self._settings.otel_text))
        try:
            with made_current(root):
                self._tracer.start_span("inbox", start_time=sent).end(taken)
                yield
            root.end()  # only the attempt that finishes the turn ends it, so that the trace has one root
        finally:
            current.reset(token)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        with recorded(self._tracer.start_span(name)) as span, made_current(span):
            yield

    def instrument(self, agent: Agent) -> Agent:
        return instrument(agent)

    def ended(self, outcome: str) -> None:
        root = trace.get_current_span()
        root.set_attribute("footnote.outcome", outcome)
        if outcome in ("failed", "undelivered"):
            root.set_attribute("error.type", outcome)
            root.set_status(StatusCode.ERROR)

    def rated(self, asked: Message, *, good: bool) -> None:
        trace_id, root_id = _ids_of(asked)
        sampled = self._sampler.should_sample(OtelContext(), trace_id, "turn").decision is Decision.RECORD_AND_SAMPLE
        root = SpanContext(trace_id, root_id, is_remote=True, trace_flags=TraceFlags(int(sampled)))
        score: dict[str, str | float] = {
            "gen_ai.evaluation.name": "rating",
            "gen_ai.evaluation.score.label": "good" if good else "bad",
            "gen_ai.evaluation.score.value": float(good),
        }
        parent = trace.set_span_in_context(NonRecordingSpan(root), OtelContext())
        span = self._tracer.start_span("rating", parent, attributes=score, links=[trace.Link(root)])
        span.add_event("gen_ai.evaluation.result", score)
        span.end()


def _ids_of(message: Message) -> tuple[int, int]:
    digest = sha256(message.version.encode()).digest()
    return int.from_bytes(digest[:16]), int.from_bytes(digest[16:24])
