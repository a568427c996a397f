"""The least that a bot can do: `floor.py slack|discord` posts a placeholder, streams the model and edits once."""

import asyncio
import json
import os
import sys

import aiohttp


async def complete(session, question):
    body = {"model": "standin", "stream": True, "messages": [{"role": "user", "content": question}]}
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    pieces = []
    async with session.post(
        f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json=body, headers=headers
    ) as response:
        async for line in response.content:
            if line.startswith(b"data: {"):
                pieces += [choice["delta"].get("content") or "" for choice in json.loads(line[6:])["choices"]]
    return "".join(pieces)


async def slack(session):
    from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
    from slack_bolt.async_app import AsyncApp
    from slack_sdk.web.async_client import AsyncWebClient

    token, url = os.environ.pop("SLACK_BOT_TOKEN"), os.environ["FOOTNOTE_SLACK_URL"]
    app = AsyncApp(client=AsyncWebClient(token, base_url=url, session=session))

    @app.event("app_mention")
    async def answer(event, client):
        where = {"channel": event["channel"]}
        posted = await client.chat_postMessage(**where, thread_ts=event["ts"], text="…")
        await client.chat_update(**where, ts=posted["ts"], text=await complete(session, event["text"]))

    @app.event("message")
    async def acknowledge():
        pass

    await AsyncSocketModeHandler(app, os.environ["SLACK_APP_TOKEN"]).start_async()


async def discord(session):
    import discord
    from yarl import URL

    discord.http.Route.BASE = os.environ["FOOTNOTE_DISCORD_URL"]
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = URL(os.environ["FOOTNOTE_DISCORD_GATEWAY_URL"])
    client = discord.Client(intents=discord.Intents(guilds=True, guild_messages=True, message_content=True))

    @client.event
    async def on_message(message):
        if client.user in message.mentions and not message.author.bot:
            posted = await (await message.create_thread(name="Question")).send("…")
            await posted.edit(content=await complete(session, message.content))

    await client.start(os.environ["DISCORD_TOKEN"])


async def main(platform):
    # Until a program has freed one large block, glibc asks the kernel for each of asyncio's read buffers. Footnote has
    # done so by the time that it starts, so this spares the floor a cost that Footnote does not pay.
    bytearray(1 << 22)
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await {"slack": slack, "discord": discord}[platform](session)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
