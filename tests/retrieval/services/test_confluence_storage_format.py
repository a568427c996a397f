"""What the readers make of a page in storage format."""

import pytest

from agent_core.documents.readers import Unreadable, parse
from agent_core.retrieval.connectors.confluence.storage_format import to_html

SECRET_PAGE = '<ri:page ri:space-key="HR" ri:content-title="Layoffs" />'


def macro(name, inside="", **parameters):
    given = "".join(f'<ac:parameter ac:name="{key}">{value}</ac:parameter>' for key, value in parameters.items())
    return f'<ac:structured-macro ac:name="{name}" ac:schema-version="1">{given}{inside}</ac:structured-macro>'


def rich(text):
    return f"<ac:rich-text-body><p>{text}</p></ac:rich-text-body>"


def task(status, text):
    details = f"<ac:task-id>7</ac:task-id><ac:task-status>{status}</ac:task-status>"
    return f"<ac:task>{details}<ac:task-body>{text}</ac:task-body></ac:task>"


async def text_of(markup):
    return parse("page.html", await to_html(markup, {"7120:ann": "Ann <Lee>"})).text


CODE = "<ac:plain-text-body><![CDATA[if a < b:\n    x = '&amp;<p>]]]]><![CDATA[>']]></ac:plain-text-body>"
LABEL = "<ac:plain-text-link-body><![CDATA[the <plan>]]></ac:plain-text-link-body>"
PANEL = (
    '<ac:adf-extension><ac:adf-node type="panel"><ac:adf-attribute key="panel-type">note</ac:adf-attribute>'
    "<ac:adf-content><p>Once</p></ac:adf-content></ac:adf-node>"
    "<ac:adf-fallback><div><p>Once</p></div></ac:adf-fallback></ac:adf-extension>"
)
CASES = {
    "code": (macro("code", CODE, language="py"), "if a < b:\n    x = '&amp;<p>]]>'"),
    "entities": ("<p>Caf&eacute;&nbsp;&mdash; 5 &lt; 6<br/>東京</p>", "Café — 5 < 6\n東京"),
    "label": (f"<p>See <ac:link>{SECRET_PAGE}{LABEL}</ac:link>.</p>", "See the <plan>."),
    "date": ('<p>Due <time datetime="2025-05-01" /> at noon</p>', "Due 2025-05-01 at noon"),
    "mention": ('<p>Ask <ac:link><ri:user ri:account-id="7120:ann" /></ac:link> first</p>', "Ask @Ann <Lee> first"),
    "tasks": (f"<ac:task-list>{task('complete', 'Pack')}{task('incomplete', 'Go')}</ac:task-list>", "☒ Pack\n☐ Go"),
    "panel": (macro("warning", rich("Hot"), title="Oven", icon="false"), "Warning: Oven\nHot"),
    "new panel": (PANEL, "Once"),
    "expand": (macro("expand", rich("Inside"), title="More"), "More\nInside"),
    "status": (f"<p>It is {macro('status', colour='Green', title='DONE')}</p>", "It is [status: DONE]"),
    "strike": ('<p>Pay <span style="text-decoration: line-through;">5</span> 6</p>', "Pay [crossed out: 5] 6"),
    "image": ('<p>A <ac:image ac:alt="map"><ri:url ri:value="x" /></ac:image></p>', 'A [image "map": not read]'),
    "unknown macro": (f"<p>A</p>{macro('toc')}{macro('sql', password='pw')}", 'A\n[macro "sql": not read]'),
    "placeholder": ("<p>Owner: <ac:placeholder>Type a name</ac:placeholder></p>", "Owner:"),
}


@pytest.mark.parametrize(("markup", "text"), CASES.values(), ids=CASES)
async def test_a_page_reads_as_confluence_shows_it(markup, text):
    assert await text_of(markup) == text


async def test_a_table_keeps_its_columns_and_its_ticks():
    rows = '<tr><th>Plan</th><th>SSO</th></tr><tr><td><p>Pro</p></td><td><ac:emoticon ac:name="tick" /></td></tr>'
    text = await text_of(f"<table><colgroup><col /><col /></colgroup><tbody>{rows}</tbody></table>")
    assert "Plan | SSO" in text and "Pro | ✓" in text


@pytest.mark.parametrize(
    "markup",
    [
        f"<ac:link>{SECRET_PAGE}</ac:link>",
        f'<ac:link ac:card-appearance="inline">{SECRET_PAGE}<ac:link-body>Layoffs</ac:link-body></ac:link>',
        '<a href="https://acme.atlassian.net/wiki/x/AbC" data-card-appearance="inline">Layoffs</a>',
        f'<ac:link><ri:attachment ri:filename="Layoffs.xlsx">{SECRET_PAGE}</ri:attachment></ac:link>',
        macro("include", page=f"<ac:link>{SECRET_PAGE}</ac:link>"),
        macro("excerpt-include", page=f"<ac:link>{SECRET_PAGE}</ac:link>"),
        macro("show-if", rich("Layoffs"), group="hr"),
    ],
)
async def test_what_has_other_readers_is_marked_and_not_shown(markup):
    text = await text_of(f"<p>See</p>{markup}")
    assert "Layoffs" not in text and len(text) > len("See")


async def test_an_entity_is_never_loaded_from_a_file(tmp_path):
    (tmp_path / "note").write_text("private words")
    text = await text_of(f'<!DOCTYPE p [<!ENTITY e SYSTEM "{(tmp_path / "note").as_uri()}">]><p>Open &e;</p>')
    assert "Open" in text and "private words" not in text


async def test_a_page_with_only_navigation_is_empty():
    assert await to_html(f"<p> </p>{macro('children')}", {}) == await to_html("", {}) == b""


async def test_a_page_that_only_includes_another_says_why_it_has_no_text():
    with pytest.raises(Unreadable, match="only pictures, macros or included pages"):
        await to_html(macro("include"), {})


async def test_endless_nesting_is_refused():
    with pytest.raises(Unreadable, match="nested too deeply"):
        await to_html("<ac:layout>" * 1500 + "deep", {})
