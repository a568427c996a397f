"""All that Footnote stores. Each kind is declared once, beside its code, and listed in `catalogue.py`."""

from agent_core.runtime.records.kinds import DAY, HOUR, Kind, Record, Records

__all__ = ["DAY", "HOUR", "Kind", "Record", "Records"]
