"""Builds telemetry from the standard `OTEL_` settings. OpenTelemetry is imported only if they ask for traces."""

import logging
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from agent_core.conversation import Check
from agent_core.settings import Settings, SetupError
from agent_core.telemetry.noop import Telemetry

if TYPE_CHECKING:
    from agent_core.telemetry.collector import Collector

log = logging.getLogger(__name__)


def wants_traces(settings: Settings) -> bool:
    off = _standard("SDK_DISABLED") == "true" or _standard("TRACES_EXPORTER") == "none"
    return bool(settings.otel_endpoint or settings.otel_traces_endpoint) and not off


@asynccontextmanager
async def open_telemetry(settings: Settings) -> AsyncIterator[Telemetry]:
    """Invalid settings switch tracing off but do not stop the bot, since a host may set `OTEL_` for every program."""
    try:
        collector = _collector(settings) if wants_traces(settings) else None
    except SetupError as error:
        log.warning("No traces are exported. %s", error)
        collector = None
    if not collector:
        yield Telemetry()
        return
    from agent_core.telemetry.tracing import Tracing

    async with collector:
        yield Tracing(collector, settings)


async def check_telemetry(settings: Settings) -> list[Check]:
    """For `footnote doctor`: whether the collector accepts traces. Raises `SetupError`."""
    if not wants_traces(settings):
        return []
    collector = _collector(settings)
    if not await collector.is_reachable():
        return [Check("Traces", False, collector.unreachable_message)]
    text = "with" if settings.otel_text else "without"
    return [Check("Traces", True, f"{collector.host} takes them, {text} the text of questions and answers")]


def _collector(settings: Settings) -> "Collector":
    address = settings.otel_traces_endpoint or f"{settings.otel_endpoint}".rstrip("/") + "/v1/traces"
    if not re.fullmatch(r"(?i:https?)://[^\s/]+\S*", address):
        variable = settings.variable("otel_traces_endpoint" if settings.otel_traces_endpoint else "otel_endpoint")
        raise SetupError(f"{variable} must be a whole address, such as http://localhost:4318.")
    if (_standard("EXPORTER_OTLP_TRACES_PROTOCOL") or _standard("EXPORTER_OTLP_PROTOCOL")) == "grpc":
        raise SetupError(
            "Footnote does not speak gRPC. Set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, "
            "and give the collector's HTTP port, which is usually 4318."
        )
    try:
        from agent_core.telemetry.collector import Collector
    except ModuleNotFoundError:
        raise SetupError('Traces need the extra `otel`: `pip install ".[otel]"`.') from None
    try:
        return Collector(address, settings)
    except ValueError as error:
        raise SetupError(f"An OTEL_ setting is not valid: {error}") from None


def _standard(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip().lower()
