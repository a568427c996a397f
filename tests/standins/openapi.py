"""Checks the requests that a stand-in received, and its replies, against an OpenAPI 3.0 or 3.1 file."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from jsonschema import Draft202012Validator


@dataclass(frozen=True)
class Exchange:
    """A request and its reply, as a stand-in logs them. The bodies are parsed JSON, or None if there was none."""

    method: str
    path: str
    query: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: Any = None
    status: int = 200
    reply: Any = None


class Specification:
    def __init__(self, file):
        self._document = json.loads(file.read_text(), object_hook=_with_null_as_a_type)
        self._validator = Draft202012Validator(self._document)  # so that references are looked up in the whole file

    def template_of(self, exchange):
        """The path that describes a request, such as `/users/{id}`, or None. A literal path wins over a template."""
        for template, methods in sorted(self._document["paths"].items(), key=lambda item: item[0].count("{")):
            if exchange.method.lower() in methods and _path_values(template, exchange.path) is not None:
                return template
        return None

    def faults(self, exchange, unlisted_statuses=()):
        """Each way in which an exchange departs from the file. Files often leave out statuses such as 401 and 429."""
        call = f"{exchange.method} {exchange.path}"
        if not (template := self.template_of(exchange)):
            return [f"{call}: there is no such operation"]
        operation = self._document["paths"][template][exchange.method.lower()]
        faults = [*self._parameter_faults(template, operation, exchange)]
        if "requestBody" in operation:
            faults += self._body_faults("request", operation["requestBody"], exchange.body)
        elif exchange.body is not None:
            faults.append("it takes no body")
        if response := operation["responses"].get(str(exchange.status)):
            faults += self._body_faults("reply", response, exchange.reply)
        elif exchange.status not in unlisted_statuses:
            faults.append(f"it never answers {exchange.status}")
        return [f"{call}: {fault}" for fault in faults]

    def _parameter_faults(self, template, operation, exchange):
        listed = [*self._document["paths"][template].get("parameters", ()), *operation.get("parameters", ())]
        given = {
            "path": _path_values(template, exchange.path),
            "query": dict(exchange.query),
            "header": {name.lower(): value for name, value in exchange.headers.items()},
        }
        for parameter in map(self._resolved, listed):
            name, place, schema = parameter["name"], parameter["in"], self._resolved(parameter["schema"])
            if (text := given[place].pop(name.lower() if place == "header" else name, None)) is not None:
                yield from self._schema_faults(name, schema, _typed(text, schema))
            elif parameter.get("required"):
                yield f"{name} is missing"
        yield from (f"{name} is no parameter" for name in given["query"])

    def _body_faults(self, what, described, body):
        described = self._resolved(described)
        if body is None:
            return [f"the {what} has no body"] if described.get("required") else []
        schema = described.get("content", {}).get("application/json", {}).get("schema", {})
        return self._schema_faults(what, schema, body)

    def _schema_faults(self, what, schema, value):
        errors = self._validator.evolve(schema=schema).iter_errors(value)
        return [f"{what} at {error.json_path}: {error.message[:200]}" for error in errors]

    def _resolved(self, part):
        return reduce(dict.get, part["$ref"].split("/")[1:], self._document) if "$ref" in part else part


def _path_values(template, path):
    names = re.findall(r"{(.+?)}", template)
    match = re.fullmatch("([^/]+)".join(map(re.escape, re.split(r"{.+?}", template))), path)
    return match and dict(zip(names, match.groups(), strict=True))


def _typed(text, schema):
    """A parameter arrives as text, whatever its type."""
    if schema.get("type") == "array":
        return text.split(",")
    if schema.get("type") in ("integer", "boolean") and re.fullmatch(r"-?[1-9]\d*|0|true|false", text):
        return json.loads(text)
    return text


def _with_null_as_a_type(schema):
    """OpenAPI 3.0 says `nullable`, which JSON Schema does not know."""
    if schema.get("nullable") is True:
        return {"anyOf": [{"type": "null"}, {key: value for key, value in schema.items() if key != "nullable"}]}
    return schema
