"""Exports one OpenTelemetry trace for each turn, in the GenAI conventions. No other package imports OpenTelemetry."""

from agent_core.telemetry.factory import check_telemetry, open_telemetry, wants_traces
from agent_core.telemetry.noop import Telemetry

__all__ = ["Telemetry", "check_telemetry", "open_telemetry", "wants_traces"]
