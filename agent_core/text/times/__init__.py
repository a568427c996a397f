"""Reading times as people write them: clock times, dates, repeats, time zones and moments in the past."""
