"""Whether an answer is borne out by its sources."""
