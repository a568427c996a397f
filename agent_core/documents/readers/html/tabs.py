"""Gives each tab's panel its label, which a page shows elsewhere: in a row of labels above all the panels."""

from dataclasses import dataclass, field

from agent_core.documents.readers import markers
from agent_core.documents.readers.html.tree import Element, classes, replace_with, words
from agent_core.text.passages import shorten

LABEL = "data-footnote-tab"  # the attribute in which a panel gets its label
# MkDocs, sphinx-design and sphinx-inline-tabs make tabs of radio buttons, with no ARIA roles.
_RADIO_SETS = {"tabbed-set", "tabbed-labels", "sd-tab-set", "tab-set"}
_PANELS = {"tab-pane", "tabbed-block", "sd-tab-content"}
_POINTERS = ("aria-controls", "data-bs-target", "data-target", "href")


@dataclass(slots=True)
class _Group:
    tabs: list[Element] = field(default_factory=list)
    panels: list[Element] = field(default_factory=list)


def label_tabs(tree: Element) -> None:
    for group in _groups(tree):
        if not (pairs := _pairs(group)):
            continue
        for tab, panel in pairs.items():
            panel.set(LABEL, shorten(words(tab) or tab.get("aria-label", ""), 80))
        for tab in group.tabs:  # a panel that is missing would be fetched by a script
            replace_with(tab, "" if tab in pairs else markers.not_read("tab", words(tab)) + " ")
    for button in [*tree.iter("input")]:
        if classes(button.getparent()) & _RADIO_SETS:
            replace_with(button, "")


def _groups(tree: Element) -> list[_Group]:
    """Each run of tabs, with the panels that follow it. Tabs inside a panel are grouped apart from those outside."""
    by_panel: dict[Element, list[_Group]] = {}
    panels = set()
    for element in tree.xpath("//label | //*[@role or @data-toggle or @data-bs-toggle or contains(@class, 'tab')]"):
        if not ((is_tab := _is_tab(element)) or _is_panel(element)):
            continue
        groups = by_panel.setdefault(next((each for each in element.iterancestors() if each in panels), None), [])
        if not is_tab:
            panels.add(element)
            if groups:
                groups[-1].panels.append(element)
        elif groups and not groups[-1].panels and _row(groups[-1].tabs[0]) is _row(element):
            groups[-1].tabs.append(element)
        else:
            groups.append(_Group([element]))
    return [group for groups in by_panel.values() for group in groups]


def _is_tab(element: Element) -> bool:
    if element.get("role") == "tab" or element.get("data-bs-toggle", element.get("data-toggle")) in ("tab", "pill"):
        return True
    return element.tag == "label" and bool(classes(element.getparent()) & _RADIO_SETS)


def _is_panel(element: Element) -> bool:
    if element.get("role") == "tabpanel" or classes(element) & _PANELS:
        return True
    follows_its_label = (before := element.getprevious()) is not None and _is_tab(before)
    return follows_its_label and bool(classes(element) & {"tabbed-content", "tab-content"})


def _row(tab: Element) -> Element:
    return next(iter(tab.xpath("ancestor::*[@role='tablist' or self::ul][1]")), tab.getparent())


def _pairs(group: _Group) -> dict[Element, Element]:
    """Each tab's panel: the one that it names or that names it, or else the one in the same position."""
    panels = {panel.get("id"): panel for panel in group.panels if panel.get("id")}
    tabs = {tab.get("id"): tab for tab in group.tabs if tab.get("id")}
    named = {tabs[name]: panel for panel in group.panels if (name := panel.get("aria-labelledby")) in tabs}
    for tab in group.tabs:
        names = (tab.get(pointer, "").rpartition("#")[2] for pointer in _POINTERS)
        if name := next(filter(panels.__contains__, names), None):
            named[tab] = panels[name]
    if named:
        return named
    if len(group.tabs) == len(group.panels):
        return dict(zip(group.tabs, group.panels, strict=True))
    selected = [tab for tab in group.tabs if tab.get("aria-selected") == "true"]
    return {selected[0]: group.panels[0]} if len(selected) == len(group.panels) == 1 else {}
