"""How readers write, in plain text, what a document says by its looks, and what they could not read.

Every format uses the same markers. They are words, so that any model understands them without being taught, and a
quotation that leaves one out does not match its source.
"""

import re

from agent_core.text.passages import shorten

OCR = "[read by OCR, so it may have errors]"  # opens each passage that was recognised in a picture
_CODE = r"`[^`\n]{1,500}`"
_NOT_READ = re.compile(_CODE + r'|\[([a-z][a-z -]{0,40})(?: "[^\n\]]*")?: not read\]')
# The opening of a marker that may hold a long text, or any other square bracket.
BRACKET = re.compile(
    r"\[(?:(?:proposed [a-z]+|crossed out|hidden|note|text box|(?:comment|reply)(?: by [^:\[\]]{1,60})?): )?|\]"
)
_LOWERED = str.maketrans("0123456789+-", "₀₁₂₃₄₅₆₇₈₉₊₋")
_PLAIN_WHEN_RAISED = {"st", "nd", "rd", "th", "e", "er", "re", "ème", "º", "ª", "°", "®", "™", "©", "TM", "*", "†", "‡"}


def labelled(label: str, text: str) -> str:
    """Return `[label: text]`, with any space at the text's ends kept outside. Blank text is left as it is."""
    return _around(_balanced(text), f"[{label}: ", "]")


def struck(text: str) -> str:
    return labelled("crossed out", text)


def hidden(text: str) -> str:
    return labelled("hidden", text)


def raised(text: str) -> str:
    """Write a superscript as `^32`. Search and the verifier would take `³²` for plain digits."""
    if text.strip() in _PLAIN_WHEN_RAISED:
        return text
    return _around(text, "^", "") if re.fullmatch(r"[-−]?\w+", text.strip()) else _around(text, "^(", ")")


def lowered(text: str) -> str:
    """Write a subscript as in `H₂O`, which a search for H2O finds, or else as in `x_(max)`."""
    return text.translate(_LOWERED) if re.fullmatch(r"[\d\s+-]*", text) else _around(text, "_(", ")")


def footnote(label: str) -> str:
    """A reference to a footnote. A bare `[1]` would be taken for the number of a source."""
    return f" [footnote {label}]"


def link(text: str, address: str) -> str:
    """Return the text, followed by its address unless it already shows that."""
    shows_it = address.removeprefix("mailto:").rstrip("/") in text
    return text if shows_it else _around(text, "", f" <{address}>")


def checkbox(is_ticked: bool) -> str:
    return "☒" if is_ticked else "☐"


def not_read(thing: str, description: str = "") -> str:
    """Return a marker such as `[image: not read]`. The description is the author's own, such as alternative text."""
    words = shorten(" ".join(re.sub(r'["\[\]]', " ", description).split()), 200)
    return f'[{thing} "{words}": not read]' if words else f"[{thing}: not read]"


def things_not_read(text: str) -> list[str]:
    """What each `not_read` marker in a text stands for, such as "image". One in backticks is only being quoted."""
    return [thing for thing in _NOT_READ.findall(text) if thing]


def _balanced(text: str) -> str:
    """Make a text's square brackets round if they do not pair up, since a stray one would end its marker."""
    depth = 0
    for bracket in re.findall(r"[\[\]]", text):
        if (depth := depth + (1 if bracket == "[" else -1)) < 0:
            break
    return text.replace("[", "(").replace("]", ")") if depth else text


def _around(text: str, opening: str, closing: str) -> str:
    core = text.strip()
    return text.replace(core, f"{opening}{core}{closing}", 1) if core else text
