"""Searching the library from a turn."""

import agent_core.tools  # noqa: F401
