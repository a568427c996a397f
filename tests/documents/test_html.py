"""HTML is read as a browser shows it, in the markup that different editors and site generators write."""

import random
import re
from pathlib import Path

import pytest

from agent_core.documents.readers import Unreadable, parse
from agent_core.documents.readers.html import read_fragment

SAMPLES = Path(__file__).parent / "samples"
RIGHT_READINGS = {
    "struck-date": "The audit is on [crossed out: 3 June] 17 June.\n[crossed out: Bring your laptop.]",
    "raised-figures": "A table holds 2^32 rows.\nTurnover was 740 [footnote 1] last year.\n[footnote 1] Unaudited.",
    "checklist": "☐ Return the keys\n☒ Forward the post\n☒ Read the meter\n☐ Cancel the cleaner",
    "resumed-steps": "1. Stop the feeder.\n2. Open the hatch.\nWait a minute.\n3. Clear the belt.\n"
    "If it jams again, repeat step 3.",
    "spanned-table": "Country | Letter | Parcel | Pallet\nMalta | 4.50 | 4.50 | 210\nCyprus | 3.20 | 11 | 260\n"
    "Crete | 3.20 | 14 | 290",
    "code-lines": "# how often to poll\ninterval: 30\nretries: 5",
    "tabs": "[tab: Windows]\nPress F9 to sync.\n[tab: macOS]\nPress F5 to sync.",
}
TWO_TABS = "[tab: Linux]\nUse apt.\n[tab: macOS]\nUse brew."
CASES = {
    "strike by Google Docs": (
        "<style>@import url(a.css);.c1{color:#000;text-decoration:line-through}.c2{text-decoration:none}</style>"
        '<p><span class="c2">Dogs are </span><span class="c1">not </span><span class="c1">ever </span>allowed.</p>',
        "Dogs are [crossed out: not ever] allowed.",
    ),
    "strike round blocks": (
        "<s><p>One.</p><p>Two.</p></s><p>Three.</p>",
        "[crossed out: One.]\n[crossed out: Two.]\nThree.",
    ),
    "strike that a stronger rule undoes": (
        "<style>.old b{text-decoration-line:line-through} .old b.kept{text-decoration:none}"
        "@media print{p{text-decoration:line-through}} p:hover{text-decoration:line-through}</style>"
        '<p class="old"><b>9</b> <b class="kept">7</b></p>',
        "[crossed out: 9] 7",
    ),
    "strike of a row": (
        '<table><tr><th>Day</th><th>Room</th></tr><tr style="TEXT-DECORATION: line-through"><td>Mon<td>4</table>',
        "Day | Room\n[crossed out: Mon] | [crossed out: 4]",
    ),
    "hidden text": (
        "<style>.old{display:none}.more{display:none}.more.open{display:block}</style>"
        '<p>Fee: 5 <span class="old">or 9</span></p><p hidden>Draft</p><p class="more">Cards too.</p>',
        "Fee: 5 [hidden: or 9]\n[hidden: Draft]\nCards too.",
    ),
    "raised by Google Docs": (
        '<style>.c4{vertical-align:super}.c5{vertical-align:sub}</style><p>10<span class="c4">-6</span> g of CO'
        '<span class="c5">2</span> by the 3<sup>rd</sup>, 85<sup><a href="#ftnt1">[1]</a></sup></p>'
        '<p><a href="#ftnt_ref1">[1]</a> Estimated.</p>',
        "10^-6 g of CO₂ by the 3rd, 85 [footnote 1]\n[footnote 1] Estimated.",
    ),
    "footnote by Pandoc": (
        '<p>740<a href="#fn1" class="footnote-ref" role="doc-noteref"><sup>1</sup></a> staff</p>'
        '<ol><li id="fn1"><p>In May.<a href="#fnref1" class="footnote-back">↩</a></p></li></ol>',
        "740 [footnote 1] staff\n1. In May.",
    ),
    "a square metre beside a footnote": (
        "<p>40 m<sup>2</sup> cost 900<sup>2</sup>.</p><p><sup>2</sup> Net.</p>",
        "40 m^2 cost 900 [footnote 2].\n[footnote 2] Net.",
    ),
    "MathML": (
        "<p><math><mfrac><mrow><mi>S</mi><mo>-</mo><mn>1</mn></mrow><mn>12</mn></mfrac><mo>+</mo>"
        "<msup><mn>5</mn><mn>2</mn></msup><msqrt><mi>x</mi></msqrt></math></p>",
        "(S - 1)/12 + 5^2 √(x)",
    ),
    "formula by KaTeX": (
        '<p><span class="katex"><span class="katex-mathml"><math><semantics><msup><mn>2</mn><mn>8</mn></msup>'
        '<annotation>2^8</annotation></semantics></math></span><span class="katex-html">28</span></span> bytes</p>',
        "2^8 bytes",
    ),
    "tasks by Confluence": (
        '<ul class="inline-task-list"><li class="checked"><span>Ship</span></li><li><span>Test</span>'
        '<ul class="inline-task-list"><li class="checked">Unit</li></ul></li></ul>',
        "☒ Ship\n☐ Test\n  ☒ Unit",
    ),
    "tasks by GitHub": (
        '<ul><li class="task-list-item"><p><input type="checkbox" checked=""> Ship</p></li>'
        '<li><label><input type="checkbox"></label><div><p>Test</p></div></li></ul>',
        "☒ Ship\n☐ Test",
    ),
    "tasks that Notion strikes when done": (
        "<style>.to-do-children-checked{text-decoration:line-through}</style><ul><li>"
        '<div class="checkbox checkbox-on"></div> <span class="to-do-children-checked">Ship</span></li></ul>',
        "☒ Ship",
    ),
    "tasks by ARIA": (
        '<ul><li role="checkbox" aria-checked="true"><p>Ship</p></li></ul>'
        '<div><span role="checkbox" aria-checked="false"></span>Test</div>',
        "☒ Ship\n☐ Test",
    ),
    "Slack canvas": (
        "<div data-section-style='6'><ul><li value='1'>Boil<br/></li><ul><li>Salt<br/></li></ul><li>Serve</li></ul>"
        "</div><div data-section-style='7'><ul><li class='checked'>Buy</li><li>Cook</li></ul></div>"
        "<p>See <lnk href='https://example.org/menu'>this</lnk></p><p class='embedded-file'>File ID: F1</p>",
        "1. Boil\n  a. Salt\n2. Serve\n☒ Buy\n☐ Cook\nSee this <https://example.org/menu>\n[embedded file: not read]",
    ),
    "steps with types and values": (
        '<ol type="I"><li><p>Stop</p><ol type="a" start="26"><li>Belt<li>Fan</ol>'
        '<li value="9">Go<li>End<ul><li>Log</ul></ol>',
        "I. Stop\n  z. Belt\n  aa. Fan\nIX. Go\nX. End\n  - Log",
    ),
    "steps that count down": ("<ol reversed><li>Set<li><pre>go</pre></ol>", "2. Set\n1.\ngo"),
    "steps by Google Docs": (
        '<style>ol.l-1{list-style-type:none}.l-0>li:before{content:"" counter(c-0,decimal) ". "}'
        '.l-1>li:before{content:"" counter(c-0,decimal) "(" counter(c-1,lower-latin) ") "}</style>'
        '<ol class="l-0" start="7"><li>Access</li></ol><ol class="l-1" start="2"><li>Wear a badge.</li></ol>',
        "7. Access\n7(b) Wear a badge.",
    ),
    "steps by Sphinx": ('<ol class="loweralpha simple" start="2"><li><p>Wait</p></li></ol>', "b. Wait"),
    "spans in a header of two rows": (
        '<table><caption>Sales</caption><thead><tr><th rowspan="2">Town<th colspan="2">2024<tr><th>Q1<th>Q2</thead>'
        '<tbody><tr><td colspan="100">North<tr><td>Åre<td><td>8</table>',
        "Sales\nTown | 2024 Q1 | 2024 Q2\nNorth\nÅre |  | 8",
    ),
    "spans that stop at their section": (
        '<table><tbody><tr><td rowspan="0">A<td>1<tr><td>2</tbody><tbody><tr><td>B<td rowspan="9">3</tbody></table>',
        "A | 1\nA | 2\nB | 3",
    ),
    "table in a cell": (
        "<table><tr><th>Plan<th>Fee<tr><td>Basic<td><table><tr><td>day<td>2<tr><td>week<td>9</table></table>",
        "Plan | Fee\nBasic | day | 2; week | 9",
    ),
    "code by Pygments": (
        '<table class="highlighttable"><tr><td class="linenos"><pre>1\n2</pre></td>'
        '<td class="code"><pre><span>if a:</span>\n    <span>go()</span>\n</pre></td></tr></table>',
        "if a:\n    go()",
    ),
    "code in a div for each line": (
        '<pre><code><div class="ec-line"><div>a: 1</div></div><div class="ec-line"><div>  b: 2</div></div></code>'
        "<button>Copy</button></pre>",
        "a: 1\n  b: 2",
    ),
    "code by Shiki": (
        '<pre><span class="line">a</span>\n<span class="line">b</span><span class="line">c</span></pre>',
        "a\nb\nc",
    ),
    "tabs by MkDocs": (
        '<div class="tabbed-set"><input checked type="radio"><input type="radio"><div class="tabbed-labels">'
        '<label>Linux</label><label>macOS</label></div><div class="tabbed-content">'
        '<div class="tabbed-block"><p>Use apt.</p></div><div class="tabbed-block"><p>Use brew.</p></div></div></div>'
        "<p>Then log in.</p>",
        f"{TWO_TABS}\n[end of tabs]\nThen log in.",
    ),
    "tabs by sphinx-design": (
        '<div class="sd-tab-set"><input checked type="radio"><label>Linux</label><div class="sd-tab-content">Use apt.'
        '</div><input type="radio"><label>macOS</label><div class="sd-tab-content">Use brew.</div></div>',
        TWO_TABS,
    ),
    "tabs by Bootstrap, in another order": (
        '<nav><a data-toggle="tab" href="#m">macOS</a><a data-toggle="tab" href="#l">Linux</a></nav>'
        '<div class="tab-content"><div class="tab-pane" id="l">Use apt.</div>'
        '<div class="tab-pane" id="m" style="display:none">Use brew.</div></div>',
        TWO_TABS,
    ),
    "tabs within tabs, one of which a script would fetch": (
        '<ul role="tablist"><li role="tab">Linux<li role="tab">macOS</ul><div role="tabpanel">'
        '<ul role="tablist"><li role="tab">Arch<li role="tab" aria-selected="true">Debian</ul>'
        '<div role="tabpanel">Use apt.</div></div><div role="tabpanel" hidden>Use brew.</div>',
        '[tab: Linux]\n[tab "Arch": not read]\n[tab: Linux > Debian]\nUse apt.\n[tab: macOS]\nUse brew.',
    ),
    "forms and details": (
        '<form><p>Days: <input value="13"><input type="password" value="x"><input type="hidden" value="y"></p>'
        "<p>Team: <select><option>Sales<option selected>Stores</select></p></form>"
        "<details><summary>Refunds</summary>Within 14 days.</details>",
        "Days: 13\nTeam: [selected: Stores]\nRefunds\nWithin 14 days.",
    ),
    "media": (
        '<p><img src="plan.png" alt="Floor plan"></p><iframe src="x" title="Map"></iframe>'
        '<div><video><source src="a">No video</video><embed src="a.pdf">Then go.</div><svg><text>Boiler</text></svg>',
        '[image "Floor plan": not read]\n[embedded page "Map": not read]\n'
        '[video: not read] [embedded file: not read] Then go.\n[drawing "Boiler": not read]',
    ),
    "icons and decoration": (
        '<div><img src="logo.png" alt="Acme"><img src="wave.png" alt=""><img src="t.gif" width="1" height="1">'
        '<svg><path/></svg>Press <img src="g.png" width="16" alt="Settings"> now <img class="emoji" alt="🙂"></div>'
        '<table><tr><th>Plan<th>SSO<tr><td>Pro<td><img src="icons/y.png" alt="Yes"></table>',
        "Press Settings now 🙂\nPlan | SSO\nPro | Yes",
    ),
}


def among_menus(content):
    """A page that does not mark its main text, and has so many links that it must be searched for."""
    links = "".join(f'<li><a href="/{n}">Another page of this site, number {n}</a></li>' for n in range(30))
    prose = "".join(f"<p>The ferry number {n} leaves the harbour at dawn, and is back by noon.</p>" for n in range(7))
    text = f"<div><h1>Ferry</h1><div>{prose}</div>{content}</div>"
    return (
        f"<!doctype html><title>Boats</title><body><div><ul>{links}</ul></div>{text}<div><ul>{links}</ul>© Acme</div>"
    )


def read(markup):
    return parse("page.html", markup.encode())


@pytest.mark.parametrize("name", RIGHT_READINGS)
def test_a_sample_gives_its_right_reading_with_or_without_menus(name):
    markup = (SAMPLES / f"{name}.html").read_text(encoding="utf-8")
    assert read(markup).text.partition("\n")[2] == RIGHT_READINGS[name]
    content = re.search("</h1>(.*)</main>", markup)[1]
    assert read(among_menus(content)).text.endswith(f"back by noon.\n{RIGHT_READINGS[name]}")


@pytest.mark.parametrize("case", CASES)
def test_markup_keeps_its_meaning_with_or_without_menus(case):
    markup, reading = CASES[case]
    assert read(f"<main>{markup}</main>").text == reading
    text = read(among_menus(markup)).text
    assert text.startswith("Ferry\n") and text.endswith(f"back by noon.\n{reading}")


def test_libreoffices_html_keeps_its_meaning():
    text = parse("a.html", (SAMPLES / "web/writer.html").read_bytes()).text
    assert "Dogs are [crossed out: not] allowed in 10^6 rooms." in text
    assert "c. Clear the belt." in text and "Crete | 3.20 | 14" in text


def test_every_passage_of_a_long_tab_has_its_label():
    steps = "".join(f"<p>Step {n} of the installation takes a while.</p>" for n in range(80))
    passages = read(f'<a role="tab">Linux</a><div role="tabpanel">{steps}<h2>Later</h2>Restart.</div>').passages
    assert len(passages) > 3 and all("[tab: Linux]" in passage.text for passage in passages)


def test_menus_inside_the_main_part_go_but_steps_that_are_links_stay():
    links = "".join(f'<li><a href="/{n}">Page {n}</a></li>' for n in range(3))
    text = read(f'<main><ul class="lang-menu">{links}</ul><ol>{links}</ol></main>').text
    assert text == "1. Page 0\n2. Page 1\n3. Page 2"


PROSE = "".join(f"<p>The ferry number {n} leaves the harbour at dawn, and is back by noon.</p>" for n in range(7))
TEASERS = "".join(f'<div><a href="/{n}">Buses strike in town {n}</a> Monday, 12 May 2025</div>' for n in range(4))
REPLIES = "".join(
    f'<p>Reader {n} thinks that boats were better in the old days. <a href="#">Reply</a></p>' for n in range(5)
)


@pytest.mark.parametrize(
    ("beside", "left"),
    [
        (f"<div>{TEASERS}</div>", ""),
        ('<div class="newsletter-box">Sign up today.</div><div role="dialog">Log in first.</div>', ""),
        (f'<div class="comments">{REPLIES}</div>', "\n[comments: not read]"),
        ('<section id="cookies"><h2>Cookies</h2>Sold on deck.</section>', "\nCookies\nSold on deck."),
    ],
    ids=range(4),
)
def test_teasers_boxes_and_comments_beside_an_article_are_left_out(beside, left):
    assert read(among_menus(beside)).text.endswith(f"number 6 leaves the harbour at dawn, and is back by noon.{left}")


def test_a_marked_page_loses_its_teasers_and_share_buttons_but_not_its_replies():
    share = '<div class="share"><a href="/x">Post it</a></div>'
    article = f"<article><h1>Ferry</h1>{share}{PROSE}</article>"
    text = read(f'<main>{article}<div>{TEASERS}</div><div class="comments">{REPLIES}</div></main>').text
    assert "Buses" not in text and "Post it" not in text and "Reader 4" in text


@pytest.mark.parametrize(
    "page",
    [
        '<article class="page sans"><header><h1>Ferry</h1></header><div class="page-body">{}</div></article>',
        '<div id="main" class="aui-page-panel"><h1>Ferry</h1><div id="main-content">{}</div></div>',
        "<nav><a href='/'>Home</a><main>{}</main>",
    ],
    ids=["Notion", "Confluence", "unclosed menu"],
)
def test_the_links_that_an_author_listed_are_kept(page):
    links = "".join(f'<li><a href="/{n}">Timetable {n}</a></li>' for n in range(20))
    assert "- Timetable 19" in read(page.format(f"<div>{PROSE}</div><div><ul>{links}</ul></div>")).text


def test_hidden_menus_and_data_go_and_other_hidden_text_is_limited():
    data = '<code style="display:none">{"user": 7}</code><ul hidden><li><a href="/">Digg</a></ul>'
    drafts = "".join(f"<p hidden>Draft {n} of the timetable.</p>" for n in range(2000))
    text = read(f"<main>{PROSE}{data}{drafts}<p>The end.</p></main>").text
    assert "by noon.\n[hidden: Draft 0 of the timetable.]" in text and len(text) < 8000
    assert text.endswith("timetable.]\n[hidden text: not read]\nThe end.")


def test_answers_that_a_click_shows_are_all_kept():
    pairs = "".join(f'<p>When does boat {n} leave?</p><p class="a">At {n}. {"Be early. " * 50}</p>' for n in range(30))
    assert "[hidden: At 29. Be early." in read(f"<style>.a{{display:none}}</style><main>{pairs}</main>").text


@pytest.mark.parametrize(
    "page",
    [
        f'<main><template id="B:0"></template></main><div hidden id="S:0">{PROSE}</div>',
        f"<main></main><noscript>{PROSE}</noscript>",
        '<script type="application/ld+json">{"articleBody": "The ferry number 0 leaves"}</script><div id="app"></div>',
        f'<style>.hidden{{display:none}}</style><div class="hidden md:block">{PROSE}</div>',
    ],
    ids=["React", "noscript", "JSON-LD", "Tailwind"],
)
def test_text_that_a_script_or_a_wide_window_would_show_is_read(page):
    assert read(page).text.startswith("The ferry number 0 leaves")


@pytest.mark.parametrize(
    ("selector", "struck"),
    [("#a ~ p", "bc"), ("#a + p", "b"), ("div > .x", "b"), ("div .x", "bd"), ("p:not(.x):first-child", "a")],
)
def test_a_rule_strikes_what_its_selector_selects(selector, struck):
    body = '<div><p id="a">a</p><p class="x">b</p><p>c</p><ul><li class="x">d</ul></div><p class="x">e</p>'
    text = read(f"<style>{selector}{{text-decoration:line-through}}</style>{body}").text
    assert "".join(re.findall(r"crossed out: (.)", text)) == struck


def test_every_rule_of_a_long_style_sheet_counts():
    rules = "".join(f".c{n}{{text-decoration:line-through}}" for n in range(800))
    body = "".join(f'<p class="c{n}">{n}</p>' for n in range(800))
    assert read(f"<style>{rules}</style>{body}").text.count("[crossed out: ") == 800


def test_a_page_whose_text_is_a_list_of_links_keeps_them():
    entries = "".join(f'<dt>Word{n}</dt><dd><a href="/{n}">The page about topic {n}</a></dd>' for n in range(40))
    assert "topic 39" in read(f"<div><h1>Index</h1><p>All the words of this manual.</p></div><dl>{entries}</dl>").text


def test_text_after_the_end_of_the_page_and_under_unclosed_tags_is_kept():
    assert (
        read("<html><body>a</body></html><p>b" + "<font>" * 1500 + "c\x0c&#1;<img>").text == "a\nbc [image: not read]"
    )


@pytest.mark.parametrize(
    ("markup", "cause"),
    [("<b>" * 3000 + "a", "nested too deeply"), ("<sup>a" * 1500, "nested too deeply"), ("<img src=a.png>", "no text")],
    ids=range(3),
)
def test_a_page_that_cannot_be_read_gets_its_cause(markup, cause):
    with pytest.raises(Unreadable, match=cause):
        read(markup)


@pytest.mark.parametrize("cell", ['<td colspan="1000" rowspan="0">a', f'<td rowspan="0">{"a " * 5000}'], ids=len)
def test_spans_cannot_multiply_a_table_without_limit(cell):
    assert read(f"<p>Before</p><table><tr>{cell}{'<tr><td>b' * 600}</table>").text == "Before\n[table: not read]"


def test_no_word_is_lost_or_revived_however_the_tags_nest():
    rng, count = random.Random(3), 0
    tags = [
        *[
            "p",
            "div",
            "li",
            "ul",
            "ol",
            "table",
            "tr",
            "td",
            "th",
            "pre",
            "h2",
            "sup",
            "sub",
            "b",
            "details",
            "form",
            "caption",
        ],
        "td colspan=2 rowspan=2",
    ]

    def markup(depth):
        nonlocal count
        count += 1
        tag, word = rng.choice(tags), f" w{count}x " if rng.random() < 0.7 else f" <del>gone{count}x</del> "
        inside = "".join(markup(depth - 1) for _ in range(rng.randint(0, 3) if depth else 0))
        return f"<{tag}>{word}{inside}</{tag.split()[0]}>" + rng.choice(["", f" t{count}x "])

    for _ in range(150):
        page = markup(4)
        text = "\n".join(block.text for block in read_fragment(page))
        assert set(re.findall(r"[a-z]+\d+x", text)) == set(re.findall(r"[a-z]+\d+x", page)), page
        assert not re.search(r"(?<!\[crossed out: )gone", text), page
