"""Converts Confluence's storage format, which is XHTML with macros, to plain HTML for the usual reader.

Nothing is fetched from another page, and no other page's title is written, since it may have other readers.
"""

import re
from collections.abc import Mapping
from html import escape

from agent_core.documents.readers import Unreadable, markers
from agent_core.documents.readers.html.tree import Element, parse_html, refusing_deep_nesting
from agent_core.offload import threaded

_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_MENTION = re.compile(r'ri:(?:account-id|userkey)="([\w:-]{1,128})"')
_NOT_READ = re.compile(r"\[[^\[\]]*: not read\]")
_ATTRIBUTES = ("colspan", "rowspan", "start", "type", "style", "href", "alt", "src")
_UNSHOWN = ("ac:parameter", "ac:placeholder", "ac:adf-attribute", "ac:task-id", "ac:task-uuid", "ac:task-status")
_BLOCKS = ("ac:layout-section", "ac:layout-cell", "ac:rich-text-body", "ac:adf-content", "ac:caption")
_CODE_MACROS = ("code", "noformat", "markdown")
_NAVIGATION_MACROS = ("toc", "anchor", "children", "pagetree", "pagetreesearch", "livesearch", "create-from-template")
_INCLUDE_MACROS = ("include", "excerpt-include", "multiexcerpt-include")
_CONDITIONAL_MACROS = ("show-if", "hide-if", "show-to", "hide-from")  # apps' macros that show text to only some readers
_FILE_MACROS = ("view-file", "viewpdf", "viewdoc", "viewxls", "viewppt", "multimedia")
_PANEL_MACROS = ("info", "note", "tip", "warning")
_EMOTICONS = {"tick": "✓", "cross": "✗", "warning": "⚠", "question": "?", "thumbs-up": "👍", "thumbs-down": "👎"}


def mentioned_accounts(markup: str) -> list[str]:
    return [*dict.fromkeys(_MENTION.findall(markup))]


@threaded(1)
def to_html(markup: str, names: Mapping[str, str]) -> bytes:
    """`names` has the name of each mentioned account. A page with nothing on it gives no bytes. Raises `Unreadable`."""
    # An HTML parser knows entities such as &nbsp; and loads none from outside, but it would drop CDATA.
    tree = parse_html(_CDATA.sub(lambda found: escape(found[1]), markup))
    with refusing_deep_nesting():
        body = _Writer(names).content(tree.find("body"))
    if not (text := re.sub(r"<[^<>]*>", "", body).strip()):
        return b""
    if not _NOT_READ.sub("", text).strip():
        raise Unreadable("It holds only pictures, macros or included pages, which are not read.")
    return f'<!doctype html><meta charset="utf-8"><main>{body}</main>'.encode(errors="replace")


class _Writer:
    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names

    def content(self, element: Element | None) -> str:
        if element is None:
            return ""
        return escape(element.text or "") + "".join(self._element(each) + escape(each.tail or "") for each in element)

    def _element(self, element: Element) -> str:
        match element.tag:
            case "ac:structured-macro" | "ac:macro":
                return self._macro(element)
            case "ac:link":
                return self._link(element)
            case "ac:image":
                caption = self.content(_child(element, "ac:caption"))
                return _not_read("image", element.get("ac:alt") or element.get("ac:title", "")) + caption
            case "ac:emoticon":
                name = element.get("ac:name", "")
                return escape(_EMOTICONS.get(name) or element.get("ac:emoji-fallback") or f"({name})")
            case "ac:task-list":
                return f"<ul>{self.content(element)}</ul>"
            case "ac:task":
                is_done = _text(_child(element, "ac:task-status")) == "complete"
                return f"<li>{markers.checkbox(is_done)} {self.content(element)}</li>"
            case "ac:adf-extension":  # it holds its content twice: for the new editor, and as HTML
                shown = self.content(_child(element, "ac:adf-fallback")) or self.content(_child(element, "ac:adf-node"))
                return f"<div>{shown}</div>" if shown.strip() else _not_read("macro")
            case "time":
                return escape(element.get("datetime", "")) or self.content(element)
        return self._plain(element)

    def _plain(self, element: Element) -> str:
        tag = "div" if element.tag in _BLOCKS else element.tag
        if tag in _UNSHOWN:
            return ""
        if tag == "a" and element.get("data-card-appearance"):  # each reader sees the title only if they may open it
            return escape(element.get("href", ""))
        if not tag.isalnum():
            return self.content(element)
        attributes = "".join(f' {name}="{escape(element.get(name))}"' for name in _ATTRIBUTES if element.get(name))
        return f"<{tag}>" if tag in ("br", "hr") else f"<{tag}{attributes}>{self.content(element)}</{tag}>"

    def _link(self, link: Element) -> str:
        """A label that the author typed is shown to every reader. A card's label is a copy of its target's title."""
        label = self.content(_child(link, "ac:plain-text-link-body")) or self.content(_child(link, "ac:link-body"))
        if label.strip() and not link.get("ac:card-appearance"):
            return label
        if (user := _child(link, "ri:user")) is not None:
            account = user.get("ri:account-id") or user.get("ri:userkey", "")
            return escape(f"@{self._names.get(account) or user.get('ri:username') or 'someone'}")
        if name := _own_file(link):
            return escape(name)
        return "[link to another page]" if len(link) else escape(link.get("ac:anchor", ""))

    def _macro(self, macro: Element) -> str:
        name = macro.get("ac:name", "")
        parameters = {each.get("ac:name"): each for each in macro if each.tag == "ac:parameter"}
        title = _text(parameters.get("title"))
        if name in _NAVIGATION_MACROS:
            return ""
        if name in _INCLUDE_MACROS:
            return _not_read("included page")
        if name in _FILE_MACROS:
            return _not_read("attachment", _own_file(parameters.get("name")))
        if name == "status":
            return escape(f" {markers.labelled('status', title or _text(parameters.get('colour')))} ")
        if name == "jira" and "key" in parameters:
            return escape(_text(parameters["key"]))
        if name == "profile":
            return "".join(self._link(each) for key, each in parameters.items() if key == "user")
        heading = ": ".join(filter(None, (name.capitalize() if name in _PANEL_MACROS else "", title)))
        heading = heading and f"<p>{escape(heading)}{'' if title else ':'}</p>"
        if name in _CODE_MACROS:
            return f"{heading}<pre>{self.content(_child(macro, 'ac:plain-text-body'))}</pre>"
        if (body := _child(macro, "ac:rich-text-body")) is None or name in _CONDITIONAL_MACROS:
            return _not_read("macro", name)
        is_hidden = _text(parameters.get("hidden")) == "true"
        return f"<div{' hidden' * is_hidden}>{heading}{self.content(body)}</div>"


def _child(element: Element | None, tag: str) -> Element | None:
    """lxml's `find` would take the colon in a tag for a namespace's."""
    return None if element is None else next((each for each in element if each.tag == tag), None)


def _own_file(holder: Element | None) -> str:
    """The name of the attachment that an element points to, unless it is another page's."""
    file = _child(holder, "ri:attachment")
    return "" if file is None or len(file) else str(file.get("ri:filename", ""))


def _text(element: Element | None) -> str:
    return "" if element is None else str(element.text or "").strip()


def _not_read(thing: str, description: str = "") -> str:
    return f" {escape(markers.not_read(thing, description))} "
