"""Writes checklists and the fields of forms as text."""

from agent_core.documents.readers import markers
from agent_core.documents.readers.html.styles import is_hidden
from agent_core.documents.readers.html.tree import Element, classes, replace_with, words

BOXES = (markers.checkbox(True), markers.checkbox(False))
_MENU_SWITCHES = ("md-toggle", "dropdown", "sidebar", "menu", "nav")  # checkboxes that only open a menu
_NOT_SHOWN = ("hidden", "password", "submit", "reset", "button", "image", "file", "search")
_TASKS = (
    "//ul[contains(@class, 'inline-task-list')]/li"  # Confluence
    " | //div[@data-section-style='7']//li"  # Slack's canvases
    " | //ul[@data-checked]/li | //li[@data-checked or @data-task-state or contains(@data-list, 'checked')]"  # editors
)


def write_controls(tree: Element) -> None:
    for field in [*tree.iter("input", "select", "textarea")]:
        text = _shown_in(field)
        replace_with(field, text and f" {text} ")
    for box in tree.xpath("//*[contains(@class, 'checkbox-o')]"):  # Notion
        if classes(box) & {"checkbox-on", "checkbox-off"} and not words(box):
            replace_with(box, markers.checkbox("checkbox-on" in classes(box)) + " ")
    for box in tree.xpath("//*[@aria-checked][@role='checkbox' or @role='radio' or @role='switch']"):
        state = box.get("aria-checked")
        _open_with(box, "[partly ticked]" if state == "mixed" else markers.checkbox(state == "true"))
    for task in tree.xpath(_TASKS):
        states = {task.get("data-checked"), task.get("data-task-state"), task.getparent().get("data-checked")}
        is_done = bool({*states, task.get("data-list"), *classes(task)} & {"checked", "true", "DONE"})
        _open_with(task, markers.checkbox(is_done))


def _shown_in(field: Element) -> str:
    if field.tag == "select":
        options = [*field.iter("option")]
        chosen = [option for option in options if option.get("selected") is not None]
        return markers.labelled("selected" if chosen else "options", ", ".join(map(words, chosen or options)))
    kind = field.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        opens_menu = any(name in field.get("class", "") for name in _MENU_SWITCHES)
        return "" if opens_menu else markers.checkbox(field.get("checked") is not None)
    if kind in _NOT_SHOWN or is_hidden(field):
        return ""
    return words(field) if field.tag == "textarea" else str(field.get("value", ""))


def _open_with(element: Element, box: str) -> None:
    if not words(element).startswith(BOXES) or element.xpath("not(text()[normalize-space()]) and *[1][self::ul]"):
        element.text = f"{box} {element.text or ''}"
