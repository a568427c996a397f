"""Helpers for a turn's spans. Text gets into a span only through `TurnSpans.add_text`, which redacts it."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, use_span

from agent_core.settings import Settings
from agent_core.text.passages import shorten

LONGEST_TEXT = 10_000  # of one message, argument or result


@dataclass
class TurnSpans:
    tracer: Tracer
    settings: Settings
    conversation: str
    shows_text: bool  # until the model is given other people's messages: after that, any text may quote them

    def start(self, operation: str, subject: str, about: dict[str, Any], kind: SpanKind = SpanKind.INTERNAL) -> Span:
        shared = {"gen_ai.operation.name": operation, "gen_ai.conversation.id": self.conversation}
        return self.tracer.start_span(f"{operation} {subject}", kind=kind, attributes=shared | about)

    def add_text(self, span: Span, texts: dict[str, object]) -> None:
        """Set each text as a JSON attribute with secrets redacted, if this turn may show text."""
        if self.shows_text:
            span.set_attributes({name: json.dumps(self._clean(texts[name]), ensure_ascii=False) for name in texts})
        elif self.settings.otel_text:
            span.set_attribute("footnote.text_withheld", True)

    def _clean(self, value: object) -> object:
        if isinstance(value, dict):
            return {self._clean(name): self._clean(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._clean(item) for item in value]
        if isinstance(value, str):
            return shorten(self.settings.redact(value), LONGEST_TEXT).encode(errors="replace").decode()
        return value


current: ContextVar[TurnSpans] = ContextVar("turn_spans")


def made_current(span: Span) -> AbstractContextManager[Span]:
    """Make `span` the parent of spans that start in the block. Never `yield` inside: it would leak to the caller."""
    return use_span(span, record_exception=False, set_status_on_exception=False)


@contextmanager
def recorded(span: Span) -> Iterator[Span]:
    """End the span with the block. Of an error only the type is kept, since its text may quote anything."""
    try:
        yield span
    except Exception as error:
        mark_failed(span, type(error).__name__)
        raise
    except BaseException:
        span.set_attribute("footnote.stopped", True)
        raise
    finally:
        span.end()


def mark_failed(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)
