"""The `web_search` and `read_page` tools."""

from agent_core.tools.builtin.web.page import read_page
from agent_core.tools.builtin.web.search import web_search

__all__ = ["read_page", "web_search"]
