"""Ties an answer to its sources: checks its citations and links, and verifies its claims."""
