"""`ReplyState`: what has been posted for one reply. It is stored in the receipt, so that a retry can carry on."""

import json
from dataclasses import asdict, dataclass, field

from agent_core.conversation import Receipt


@dataclass(slots=True)
class ReplyState:
    """It is stored as JSON under these field names, so renaming one would break the receipts that exist."""

    channel: str = ""
    pages: list[str] = field(default_factory=list)  # the ts of each post of text, in order
    final: bool = False  # the pages hold the final reply, not a draft
    whispered: int = 0  # how many pages were sent as ephemeral posts
    uploads: list[str] = field(default_factory=list)  # the file id of each chart and file
    shared: bool = False  # the uploads have been posted
    refused: bool = False  # Slack would not take the uploads, so the reply is shown as text
    chart_posts: list[str] = field(default_factory=list)  # the ts of each post that holds uploads
    version: float = 0  # of the question that the uploads answer, as in `Message.edited_at`

    @classmethod
    def of(cls, receipt: Receipt) -> "ReplyState":
        return cls(**json.loads(receipt.state or "{}"))

    async def save(self, receipt: Receipt) -> None:
        posts = tuple(f"{self.channel}:{ts}" for ts in (*self.pages, *self.chart_posts))
        await receipt.record(posts, json.dumps({name: value for name, value in asdict(self).items() if value}))
