"""The tools that come with Footnote, one module or package each. `agent_core.tools.loader` lists them."""
