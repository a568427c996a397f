"""A folder in the workers' library, which this process changes and syncs."""

import asyncio

from agent_core.retrieval import Library
from agent_core.retrieval.sync import writing
from agent_core.settings import Settings
from tests.retrieval.handbook import collection_at, write


class Wiki:
    def __init__(self, folder):
        self._pages, data, no_model = folder / "wiki", folder / "data", folder / "no-embedding-model"
        no_model.mkdir()  # keywords will do, and each new worker would have to load a model
        self.env = {"FOOTNOTE_DATA_DIR": data, "FOOTNOTE_EMBEDDING_MODEL": no_model, "FOOTNOTE_LIBRARY_SYNC_MINUTES": 0}
        self._library, self._one_at_a_time = Library(Settings(data_dir=data)), asyncio.Lock()

    async def publish(self, pages):
        async with self._one_at_a_time, writing(self._library, "wiki") as sync:
            write(self._pages, {f"{name}.md": text for name, text in pages.items()})
            if added := await self._library.collections():
                await sync.read(added[0])
            elif pages:
                await sync.add(collection_at(str(self._pages)))

    def close(self):
        self._library.close()
