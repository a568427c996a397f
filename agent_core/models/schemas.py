"""Rewrites a tool's JSON Schema into the subset that every documented provider accepts.

Gemini is the strictest: it refuses unknown keywords, references, lists of types, and enums of anything but strings.
OpenAI refuses an array with no items, and alternatives at the top. A rule that cannot stay goes into the description.
"""

import json
from typing import Any
from urllib.parse import unquote

from agent_core.models.wire import Json

_KEPT = ("description", "default", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")
_DESCRIBED = ("enum", "format", "pattern", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems")
_ANYTHING = ("string", "number", "boolean", "object")
_TYPES = (*_ANYTHING, "integer", "array", "null")
_MOST_REFERENCES = 200  # when inlined, nested references grow exponentially
_DEEPEST = 16


def portable_schema(schema: Json) -> Json:
    """Rewrite a tool's parameters. The result is always an object, with the properties of all its alternatives."""
    whole = _Rewriter(schema).rewritten({"type": "object"} | schema, ("#",), 0)
    branches = whole.pop("anyOf", None) or [whole]
    properties = {name: value for branch in branches[::-1] for name, value in branch.get("properties", {}).items()}
    required = [
        name for name in branches[0].get("required", ()) if all(name in b.get("required", ()) for b in branches)
    ]
    return whole | {"type": "object", "properties": properties} | ({"required": required} if required else {})


class _Rewriter:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._references = 0

    def rewritten(self, schema: Any, within: tuple[str, ...], depth: int) -> Json:
        """`within` holds the references that are being inlined, so that a recursive one is cut off."""
        if depth > _DEEPEST:
            return {"type": "object"}
        schema, within = self._flattened(schema, within)
        if "const" in schema:
            schema["enum"] = [schema["const"]]
        branches = [
            self.rewritten(branch, within, depth + 1) for branch in self._branches(schema, within) if depth < _DEEPEST
        ]
        result = {name: schema[name] for name in _KEPT if schema.get(name) is not None}
        if branches and schema.get("default", "") is None:  # leaving it out says the same as null
            branches = [branch for branch in branches if branch.get("type") != "null"] or branches
        if branches:
            return branches[0] | result if len(branches) == 1 else result | {"anyOf": branches}
        return self._typed(schema, result, within, depth)

    def _typed(self, schema: Json, result: Json, within: tuple[str, ...], depth: int) -> Json:
        result["type"] = kind = _types(schema)[0]
        if kind == "array":
            items = schema.get("items") or schema.get("prefixItems")
            result["items"] = self.rewritten({"anyOf": items} if isinstance(items, list) else items, within, depth + 1)
        elif kind == "object" and (properties := _object(schema.get("properties"))):
            result["properties"] = {name: self.rewritten(each, within, depth + 1) for name, each in properties.items()}
            if required := [name for name in properties if name in _list(schema.get("required"))]:
                result["required"] = required
        elif kind == "string" and (words := [w for w in _list(schema.get("enum")) if w and isinstance(w, str)]):
            result["enum"] = words
            if result.get("default") not in words:
                result.pop("default", None)
        if rules := {name: schema[name] for name in _DESCRIBED if name in schema and name not in result}:
            result["description"] = f"{result.get('description', '')} {json.dumps(rules, ensure_ascii=False)}".strip()
        return result

    def _branches(self, schema: Json, within: tuple[str, ...]) -> list[Json]:
        """The schema's alternatives (`anyOf`, `oneOf` or a list of types), each merged with the shared keywords."""
        shared = {name: value for name, value in schema.items() if name not in ("anyOf", "oneOf", *_KEPT)}
        if alternatives := _list(schema.get("anyOf") or schema.get("oneOf")):
            self._references += len(alternatives) if "properties" in shared else 0  # copies, too, can multiply
            return [_merged(shared, _object(each)) for each in alternatives if self._references < 5 * _MOST_REFERENCES]
        types = _types(schema)
        return [shared | {"type": kind} if kind != "null" else {"type": kind} for kind in types if len(types) > 1]

    def _flattened(self, schema: Any, within: tuple[str, ...]) -> tuple[Json, tuple[str, ...]]:
        """The schema with its `$ref` and `allOf` inlined, and the references that this followed."""
        whole = dict(_object(schema))
        while (parts := _list(whole.pop("allOf", None))) or "$ref" in whole:
            if "$ref" in whole:
                reference = str(whole.pop("$ref"))
                self._references += 1
                ends = reference in within or self._references > _MOST_REFERENCES
                parts = [*parts, {"type": "object"} if ends else self._target(reference)]
                within = (*within, reference)
            for part in parts:
                flat, within = self._flattened(part, within)
                whole = _merged(flat, whole)
        return whole, within

    def _target(self, reference: str) -> Json:
        target: Any = self._root if reference.startswith("#/") else None
        for step in reference.split("/")[1:]:
            named = {str(place): item for place, item in enumerate(target)} if isinstance(target, list) else target
            target = _object(named).get(unquote(step).replace("~1", "/").replace("~0", "~"))
        return _object(target)


def _merged(first: Json, second: Json) -> Json:
    both = first | second
    if "properties" in both:
        both["properties"] = _object(first.get("properties")) | _object(second.get("properties"))
    if "required" in both:
        both["required"] = _list(first.get("required")) + _list(second.get("required"))
    return both


def _types(schema: Json) -> list[str]:
    """The schema's types as declared, or else as its other keywords imply."""
    if declared := [kind for kind in _list(schema.get("type")) or [schema.get("type")] if kind in _TYPES]:
        return declared
    if "properties" in schema or "items" in schema:
        return ["object" if "properties" in schema else "array"]
    names = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", type(None): "null"}
    return list(dict.fromkeys(names.get(type(value), "object") for value in _list(schema.get("enum"))) or _ANYTHING)


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
