"""Reminders and briefings."""
