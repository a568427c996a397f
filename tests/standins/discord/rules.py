"""What Discord refuses: malformed bodies, and calls past its rate limits."""

import json
import os
import time
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator


class Refusal(Exception):
    def __init__(self, status, code, message, **more):
        self.status, self.body = status, {"code": code, "message": message, **more}


def require(condition, what, code=50035):
    if not condition:
        raise Refusal(400, code, what)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def check_message(body, files):
    require(units(body.get("content", "")) <= 2000, "content is over 2000")
    require(body.get("content", "x").strip() or files, "Cannot send an empty message", 50006)
    require(len(str(body.get("nonce", ""))) <= 25, "nonce is over 25")
    rows = [row["components"] for row in body.get("components", [])]
    names = [button["custom_id"] for row in rows for button in row]
    require(len(rows) <= 5 and all(1 <= len(row) <= 5 for row in rows), "rows hold 1 to 5 buttons, 5 rows at most")
    require(all(units(name) <= 100 for name in names) and len({*names}) == len(names), "custom_id is long or repeated")
    require(all(0 < units(button["label"]) <= 80 for row in rows for button in row), "label is empty or over 80")
    require(len(files) == len(body.get("attachments", [])) <= 10, "attachments do not match the files")
    if any(len(content) > 10 * 2**20 for _, content in files):
        raise Refusal(413, 40005, "Request entity too large")


@cache
def _validator(folder, method, template):
    spec = _spec(folder)
    schema = spec["paths"][template][method.lower()]["requestBody"]["content"]["application/json"]["schema"]
    return Draft202012Validator({**schema, "components": spec["components"]})


@cache
def _spec(folder):
    return json.loads(Path(folder, "specs", "discord-openapi.json").read_text())


def check_against_spec(method, template, body):
    if folder := os.environ.get("FOOTNOTE_TEST_DATA"):
        _check_once(folder, method, template, json.dumps(body))


@cache
def _check_once(folder, method, template, body):
    """The check is slow, and every bot sends the same commands. A refusal is raised anew each time."""
    for error in _validator(folder, method, template).iter_errors(json.loads(body)):
        require(False, f"{error.json_path}: {error.message}")


class RateLimits:
    """50 calls a second in all, as documented, and the reported 5 sends or edits in 5 seconds for each channel."""

    def __init__(self):
        self._windows = {}

    def admit(self, method, template, channel):
        """The headers of the response. Raises a `Refusal`."""
        self._take("global", 50, 1)
        if method not in ("POST", "PATCH") or not template.endswith(("/messages", "/messages/{message_id}")):
            return {}
        left, wait = self._take((method, channel), 5, 5)
        facts = {"Limit": 5, "Remaining": left, "Reset-After": f"{wait:.3f}", "Bucket": method}
        return {f"X-RateLimit-{name}": str(value) for name, value in facts.items()}

    def _take(self, name, size, seconds):
        now = time.monotonic()
        used, end = self._windows.get(name, (0, 0))
        if now >= end:
            used, end = 0, now + seconds
        if used >= size:
            more = {"retry_after": round(end - now + 0.0005, 3), "global": name == "global"}
            raise Refusal(429, 0, "You are being rate limited.", **more)
        self._windows[name] = used + 1, end
        return size - used - 1, end - now
