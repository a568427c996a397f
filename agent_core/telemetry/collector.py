"""Exports spans to an OTLP collector. A thread sends them from a bounded queue, so no turn waits for the collector."""

import asyncio
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from importlib.metadata import version
from urllib.parse import urlsplit

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.util.re import parse_env_headers
from pydantic import SecretStr

from agent_core.offload import in_background, threaded
from agent_core.settings import Settings

log = logging.getLogger(__name__)

# How long to wait at exit for the last spans to be sent.
FLUSH_SECONDS, FLUSH_SECONDS_IF_DOWN = 5, 0.3

next_ids: ContextVar[tuple[int, int] | None] = ContextVar("chosen_ids", default=None)  # a trace id and a span id


class _Ids(RandomIdGenerator):
    """Generates random ids, unless `next_ids` is set."""

    def generate_trace_id(self) -> int:
        return ids[0] if (ids := next_ids.get()) else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return ids[1] if (ids := next_ids.get()) else super().generate_span_id()


def _headers(settings: Settings) -> dict[str, str]:
    """The OTLP headers. They are passed explicitly, since the exporter reads the environment but not `.env`."""
    given = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_HEADERS") or settings.otel_headers
    text = given.get_secret_value() if isinstance(given, SecretStr) else given or ""
    logging.getLogger("opentelemetry.util.re").setLevel(logging.CRITICAL)  # it would log a header that it cannot read
    return dict(parse_env_headers(text, liberal=True))


class Collector(SpanExporter):
    """The span exporter and its tracer. It logs once when the collector stops taking spans, and once on recovery."""

    def __init__(self, address: str, settings: Settings) -> None:
        self.host = urlsplit(address).netloc.rpartition("@")[2]
        self.unreachable_message = (
            f"{self.host} does not take traces, so they are dropped. Check that it is up, that "
            "OTEL_EXPORTER_OTLP_ENDPOINT is its OTLP/HTTP address (usually port 4318), and any key in "
            "OTEL_EXPORTER_OTLP_HEADERS. FOOTNOTE_LOG_LEVEL=debug with FOOTNOTE_LOG_TEXT=on shows its replies."
        )
        self._up: bool | None = None
        self._exporter = OTLPSpanExporter(address, headers=_headers(settings))
        release = version("footnote-bot")
        ours = Resource.create({"service.name": "footnote", "service.version": release})
        self.provider = TracerProvider(
            resource=ours.merge(OTELResourceDetector().detect()), id_generator=_Ids(), shutdown_on_exit=False
        )
        self.provider.add_span_processor(BatchSpanProcessor(self))
        self.tracer = self.provider.get_tracer("footnote", release)
        if settings.log_level != "debug":  # these would write a line for each retry and each dropped span
            for name in ("opentelemetry.exporter", "opentelemetry.sdk._shared_internal"):
                logging.getLogger(name).setLevel(logging.CRITICAL)

    async def __aenter__(self) -> None:
        self._first_check = in_background(self.is_reachable())

    async def __aexit__(self, *exception: object) -> None:
        self._first_check.cancel()
        closing = asyncio.create_task(threaded(1)(self.provider.shutdown)())
        await asyncio.wait([closing], timeout=FLUSH_SECONDS_IF_DOWN)
        with suppress(TimeoutError):
            await asyncio.wait_for(closing, FLUSH_SECONDS if self._up else 0)

    async def is_reachable(self) -> bool:
        """Whether the collector accepts an empty batch."""
        return await threaded(1)(self.export)([]) is SpanExportResult.SUCCESS

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        result = self._exporter.export(spans)
        was, self._up = self._up, result is SpanExportResult.SUCCESS
        if not self._up and was is not False:
            log.warning("%s", self.unreachable_message)
        elif self._up and not was:
            log.info("Traces go to %s.", self.host)
        return result

    def shutdown(self) -> None:
        self._exporter.shutdown()  # type: ignore[no-untyped-call]
