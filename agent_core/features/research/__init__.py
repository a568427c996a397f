"""Deep research: a lead agent plans, sub-agents look things up, and the lead writes a report."""
