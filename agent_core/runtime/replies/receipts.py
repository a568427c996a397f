"""Receipts: the record of a reply's posts, by which a retry edits them instead of posting again."""

from agent_core.runtime.records.progress import Progress


class StoredReceipt:
    """The `Receipt` of one of a turn's replies."""

    def __init__(self, progress: Progress, name: str) -> None:
        self._progress, self._name = progress, name
        self.key = f"{progress.message.key}:{name}" if name else progress.message.key
        self.resumed, self.confirm = progress.resumed, progress.confirm
        self.posts, self.state = progress.receipt(name)

    async def record(self, posts: tuple[str, ...], state: str = "") -> None:
        await self._progress.save_receipt(self._name, posts, state)
        self.posts, self.state = posts, state


class UnstoredReceipt:
    """The `Receipt` of a notice, such as a refusal. It is not stored, since no other process would retry it."""

    resumed = False

    def __init__(self, key: str) -> None:
        self.key = key
        self.posts: tuple[str, ...] = ()
        self.state = ""

    async def confirm(self) -> None:
        """There is no lease to lose."""

    async def record(self, posts: tuple[str, ...], state: str = "") -> None:
        self.posts, self.state = posts, state
