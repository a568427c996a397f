"""The `weather` tool, and each person's home, units and comfort thresholds."""
