"""Counters, for the limits and the running share of good ratings."""

from agent_core.runtime.records.kinds import DAY, HOUR, RETENTION, Kind

RATE = Kind("rate:{}", int, 2 * HOUR, "How many messages each person sent in a minute", None)
TOKENS = Kind("tokens:{}", int, DAY, "How many tokens each person used in a day, and the day's cost", None)
RATED = Kind("rated:{}", int, RETENTION, "How many ratings a workspace or server has given", None)
