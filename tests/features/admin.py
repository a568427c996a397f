"""Giving an admin's commands, and reading the private replies."""


async def with_admins(bot, *names, **variables):
    """Without other settings, the running bot's own are changed, which spares a restart."""
    ids = tuple(map(bot.chat.user_id, names or ["ann"]))
    vars(bot.services.settings)["admins"] = ids
    if variables:
        await bot.start(FOOTNOTE_ADMINS=",".join(ids), **variables)


async def privately(bot, happening, user="ann"):
    """What one person alone is told because of something, once all that follows from it is over."""
    before = {post.id for post in bot.chat.private_posts(user)}
    await bot.does(happening)
    return "\n".join(post.text for post in bot.chat.private_posts(user) if post.id not in before).replace("\\", "")


async def command(bot, text, user="ann", **where):
    return await privately(bot, bot.chat.mention(text, user, **where), user)
