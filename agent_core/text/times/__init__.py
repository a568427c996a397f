"""Parses times as people write them: times of day, dates, weekdays, time zones and moments in the past."""
