"""The audience rule where each channel has a list of members, as on Slack. Both checks raise `PlatformError`."""

from agent_core.access.acl import ACL, TEAM
from agent_core.conversation.access import Access, TeamChannel, TeamMember


async def is_listed(access: Access, person: TeamMember, acl: ACL, own_conversation: str = "") -> bool:
    """Whether one person matches an entry. A direct conversation counts only if it is known to be their own."""
    if person.id in acl.ids or (TEAM in acl.entries and not person.guest):
        return True
    for id in sorted(acl.ids):
        if not (channel := await access.channel(id)):
            matches = await access.is_in_group(id, person.id)
        elif channel.entry == "direct":
            matches = id == own_conversation
        else:
            matches = (channel.entry == "open" and not person.guest) or await access.is_in(channel, person.id)
        if matches:
            return True
    return False


async def all_are_listed(access: Access, destination: str, acl: ACL) -> bool:
    """Whether everyone who can read a channel matches an entry."""
    here = await access.channel(destination)
    if not here or here.shared:  # another organisation can show it to people who are on no list that we can read
        return False
    channels = {id: await access.channel(id) for id in sorted(acl.ids)}
    has_whole_team = TEAM in acl.entries or any(each and each.entry == "open" for each in channels.values())
    if here.entry == "open" and not has_whole_team:  # every full member can read it, joined or not
        return False
    others = await access.members_of(here) - acl.ids
    if has_whole_team:
        others = {person.id for person in await access.people(others) if person.guest}
    for id, channel in channels.items():
        if others:
            others -= await _named_by(access, id, channel)
    return not (others and await access.people(others))


async def _named_by(access: Access, id: str, channel: TeamChannel | None) -> set[str]:
    if not channel:
        return await access.members_of_group(id)
    return set() if channel.entry == "direct" else await access.members_of(channel)
