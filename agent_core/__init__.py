"""Footnote's core."""
