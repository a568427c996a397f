"""Where a reply leaves: drafts, final replies, and the receipts that make each appear once."""
