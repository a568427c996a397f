"""One trace a turn, in OpenTelemetry's GenAI conventions. Nothing outside this folder imports OpenTelemetry."""

from agent_core.telemetry.factory import check_telemetry, open_telemetry, wants_traces
from agent_core.telemetry.noop import Telemetry

__all__ = ["Telemetry", "check_telemetry", "open_telemetry", "wants_traces"]
