"""The support channels' section of the admins' digest: the share of posts that were solved, and the top gaps."""

import time

from agent_core.access import AudienceGate
from agent_core.conversation import Message
from agent_core.features.support.gaps import describe_gaps, group_gaps, without_team_answers
from agent_core.features.support.records import support_posts
from agent_core.runtime.admins import in_each_space
from agent_core.runtime.records import DAY
from agent_core.runtime.services import Services

MOST_GAPS = 3


async def support_section(services: Services, admin: Message, days: int) -> str:
    """It counts only the channels that the admin may read."""
    if not any(rules.support for rules in services.channels.values()):
        return ""
    posts = []
    for there in await in_each_space(services, admin):
        if team := services.team_of(there):
            gate = AudienceGate(team, there, private=True)
            recent = await support_posts(services.records, there.thread.scope, since=time.time() - days * DAY)
            posts += [post for post in recent if await gate.admit(post.thread.channel)]
    if not posts:
        return ""
    gaps = await group_gaps(await without_team_answers(posts, services.library), services.library.embedder)
    more = "\n\n`gaps` lists more." if len(gaps) > MOST_GAPS else ""
    summary, _, listed = describe_gaps(posts, gaps[:MOST_GAPS], MOST_GAPS).partition("\n\n")
    return f"{summary}\n\n**Top gaps**\n\n{listed}{more}" if gaps else summary
