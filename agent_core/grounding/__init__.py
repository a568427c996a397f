"""Checks whether an answer is supported by its sources: its citations, its claims and its figures."""
