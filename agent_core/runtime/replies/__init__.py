"""Showing replies: drafts, final replies, and the receipts that make each appear once."""
