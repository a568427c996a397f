"""A turn from start to finish: who gets an answer, what it remembers, and how it reaches them exactly once."""
