"""Ratings by button, reaction or words, and lessons learned from what people say."""
