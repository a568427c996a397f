"""How answers name the library's documents and passages, and whether a cited passage may still be shown."""

from collections.abc import Collection, Iterable
from urllib.parse import unquote, urlsplit

from agent_core.access import Readers
from agent_core.agent.question import UNTRACED_TOOLS
from agent_core.conversation import Observation, TraceStep
from agent_core.retrieval import Library, LibraryError, Scope
from agent_core.retrieval.listing import ORIGINS, passage_at

UNTRACED = f"{ORIGINS}untraced:"  # followed by a source's title


def handle_of(collection: str, name: str) -> str:
    """What the model and the reader call a document, such as `handbook/leave.md`."""
    if "://" in name:
        address = urlsplit(name)
        path = unquote(address.path).strip("/")
        name = f"{path}?{address.query}" if address.query else path
    return f"{collection}/{name}"


async def titles_in(library: Library, scope: Scope) -> dict[str, dict[str, str]]:
    """The titles of a scope's documents, by collection and then by each document's name."""
    return {collection: await library.titles(collection, scope) for collection in scope.collections}


async def withheld_passages(library: Library, readers: Readers, origins: Collection[str]) -> set[str]:
    """Those of the origins that name passages which these readers may not be shown. If the library is down, all."""
    passages = {origin for origin in origins if origin.startswith(ORIGINS)}
    for supplement in library.supplements() if passages else ():
        passages -= await supplement.held(passages, readers)
    try:
        if not passages or not (scope := await (await library.listing()).scope(readers)):
            return passages
        return passages - await passages_held(library, passages, scope)
    except LibraryError:
        return passages


async def passages_held(library: Library, origins: Collection[str], scope: Scope) -> set[str]:
    """Those of the library's origins that are still there and in the scope. Raises `LibraryError`."""
    untraced = {origin for origin in origins if origin.startswith(UNTRACED)}
    traced = {*origins} - untraced
    held = await library.held(map(passage_at, traced), scope)
    titles = await titles_in(library, scope) if untraced else {}
    endings = tuple(f"({handle_of(collection, name)})" for collection, names in titles.items() for name in names)
    return {each for each in traced if passage_at(each) in held} | {each for each in untraced if each.endswith(endings)}


def untraced_in(steps: Iterable[TraceStep]) -> list[str]:
    """Origins for the passages that release 0.2.0 stored without one. Their titles end with their documents' names."""
    results = [step for step in steps if isinstance(step, Observation) and step.tool in UNTRACED_TOOLS]
    return [UNTRACED + source.title for result in results for source in result.sources if not source.origin]
