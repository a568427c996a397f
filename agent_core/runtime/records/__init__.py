"""Typed access to the store, and the kinds of record that the runtime itself keeps."""

from agent_core.runtime.records.kinds import DAY, HOUR, Kind, Record, Records

__all__ = ["DAY", "HOUR", "Kind", "Record", "Records"]
