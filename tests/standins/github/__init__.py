"""A strict stand-in for GitHub's REST and GraphQL APIs.

async with running_github() as github:
    github.user("ann", verified="ann@acme.example")
    widgets = github.repository("acme/widgets", private=True, collaborators={"ann"})
    widgets.issue("Crash on start", "It crashes.").comment("Clear the cache.")
    with library_with(**github.settings) as library:
        await add_source(library, widgets.issues_url)
"""

from tests.standins.github.server import GitHub, running_github

__all__ = ["GitHub", "running_github"]
