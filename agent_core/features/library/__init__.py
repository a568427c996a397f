"""Searching the team's documents from a turn. `agent_core.retrieval` holds the index and its connectors."""
