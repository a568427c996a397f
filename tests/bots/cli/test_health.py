import asyncio
import logging
import re

import httpx
import pytest
from prometheus_client import CollectorRegistry, Counter

from agent_core.settings import Settings, SetupError
from bots.cli import health
from bots.cli.health import serve_health


async def test_health_follows_the_parts_and_metrics_are_served(caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    parts, registry, awake = {"store": True}, CollectorRegistry(), asyncio.Event()
    Counter("turns", "Turns", registry=registry).inc(3)
    awake.set()

    async def healthy():
        await awake.wait()
        return parts

    async with serve_health(Settings(health_port=0), healthy, registry):
        port = int(re.search(r"127\.0\.0\.1:(\d+)", caplog.text)[1])
        async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
            assert (await client.get("/healthz")).status_code == 200
            assert "turns_total 3.0" in (await client.get("/metrics")).text

            parts["slack"] = False
            sick = await client.get("/healthz")
            assert (sick.status_code, sick.json()) == (503, {"ok": False, "checks": {"store": True, "slack": False}})

            awake.clear()
            monkeypatch.setattr(health, "_TIMEOUT", 0.01)
            assert (await client.get("/healthz")).json() == {"ok": False, "checks": {"responsive": False}}

        with pytest.raises(SetupError, match=f"{port}.*FOOTNOTE_HEALTH_PORT"):
            async with serve_health(Settings(health_port=port), healthy, registry):
                pass
