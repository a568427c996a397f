"""Searching and reading the team's other conversations."""
