"""Puts a marker in place of each picture, frame and video that is part of what a page says."""

import re
from urllib.parse import unquote

from agent_core.documents.readers import markers
from agent_core.documents.readers.html.styles import is_hidden, style_of
from agent_core.documents.readers.html.tree import Element, replace_with, words

_THINGS = {"video": "video", "audio": "audio", "canvas": "drawing", "iframe": "embedded page", "frame": "embedded page"}
_THINGS |= dict.fromkeys(("object", "embed"), "embedded file")
_ICON_SIDE, _PICTURE_SIDE = 48, 100  # pixels
_DECORATION = re.compile(r"(?<![a-z])(?:logos?|avatars?|gravatar|badges?|shields\.io|spacer|bullet|divider)(?![a-z])")
_ICON = re.compile(r"(?<![a-z])(?:(?:fav|oct|emot)?icons?|(?:tw)?emojis?)(?![a-z])")


def mark_media(tree: Element) -> None:
    for element in [*tree.iter(*_THINGS)]:
        is_seen = not is_hidden(element) and min(_sides(element), default=_ICON_SIDE) >= _ICON_SIDE / 2
        description = element.get("title") or element.get("aria-label", "")
        replace_with(element, f" {markers.not_read(_THINGS[element.tag], description)} " if is_seen else "")
    for embedded in tree.xpath("//p[@class='embedded-file']"):  # Slack's canvases give only its id
        embedded.clear(keep_tail=True)
        embedded.text = markers.not_read("embedded file")
    # Every text is found before any is written, since an icon's text depends on whether it has neighbours.
    for picture, text in [(picture, _text_for(picture)) for picture in tree.iter("img", "svg")]:
        replace_with(picture, text)


def image_text(description: str, address: str, *, is_in_table: bool = False) -> str:
    """What stands for an image of which only the alternative text and the address are known."""
    name = "" if address.startswith("data:") else unquote(address).lower()
    if _DECORATION.search(name) or description.lower().endswith("logo"):
        return ""
    if _ICON.search(name):
        return _icon_in_table(description, name) if is_in_table else description
    return markers.not_read("image", description)


def _text_for(picture: Element) -> str:
    if picture.tag == "svg":
        labels = picture.xpath(".//title | .//text | .//foreignobject")
        description = picture.get("aria-label") or ", ".join(filter(None, map(words, labels)))
    else:
        description = picture.get("alt") or picture.get("title") or ""
    address = picture.get("data-src") or picture.get("src", "")
    name = f"{picture.get('class', '')} {'' if address.startswith('data:') else unquote(address)}".lower()
    sides = _sides(picture)
    is_large = bool(sides) and min(sides) >= _PICTURE_SIDE
    is_small = bool(sides) and (max(sides) <= _ICON_SIDE or min(sides) <= 3)
    is_decoration = _DECORATION.search(name) or description.lower().endswith("logo")
    if is_hidden(picture) or (is_decoration and not is_large):
        return ""
    if description and re.search(r"math|latex|equation", picture.get("class", "")):
        return "" if picture.get("aria-hidden") == "true" else f" {description} "
    if is_small or (_ICON.search(name) and not is_large):
        return _icon_text(picture, description, address)
    if picture.get("aria-hidden") == "true" or picture.get("role") in ("presentation", "none"):
        return ""
    if picture.tag == "svg":
        is_drawing = is_large or picture.xpath(".//text | .//foreignobject")
        return f" {markers.not_read('drawing', description)} " if is_drawing else _icon_text(picture, description, "")
    # An empty `alt` means decoration, but editors and mail programs write it on any picture without a description.
    is_content = is_large or address.startswith(("cid:", "data:")) or picture.xpath("ancestor::figure | parent::p")
    return f" {markers.not_read('image', description)} " if picture.get("alt") != "" or is_content else ""


def _icon_text(icon: Element, description: str, address: str) -> str:
    """An icon counts where it is a cell's whole content, an emoji, or a word of a sentence."""
    cell = next(icon.iterancestors("td", "th"), None)
    if cell is not None and not cell.xpath(".//text()[normalize-space()][not(ancestor::svg)]"):
        is_data = cell.xpath("ancestor::table[1]/descendant::tr[1]/th or ../th")
        return f" {_icon_in_table(description, address)} " if is_data else description
    is_emoji = not any(map(str.isalnum, description)) or "emoticon" in icon.get("class", "")
    before = icon.getparent().text if icon.getprevious() is None else icon.getprevious().tail
    return description if is_emoji or ((before or "").strip() and (icon.tail or "").strip()) else ""


def _icon_in_table(description: str, address: str) -> str:
    """Such an icon is often a yes or a no, which its file's name may tell if nothing else does."""
    name = "" if address.startswith("data:") else address.rpartition("/")[2]
    return description or markers.not_read("icon", name)


def _sides(element: Element) -> list[float]:
    """The width and the height in pixels, as far as the page gives them."""
    style = style_of(element)
    lengths = (style.get(side) or element.get(side, "") for side in ("width", "height"))
    found = (re.fullmatch(r"(\d{1,9}(?:\.\d*)?)\s*(px|pt|r?em|in)?", length.strip()) for length in lengths)
    return [float(each[1]) * {"pt": 4 / 3, "em": 16, "rem": 16, "in": 96}.get(each[2], 1) for each in found if each]
