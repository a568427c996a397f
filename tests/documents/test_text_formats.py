"""Markdown and reStructuredText keep what their markup means, and their code stays as it was typed."""

import random
import re
from pathlib import Path

import pytest

from agent_core.documents.readers import parse

SAMPLES = Path(__file__).parent / "samples"


def sections(name, text):
    return [(each.place, each.text) for each in parse(name, text.encode()).passages]


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("On ~~3\nJune~~ or <s>4</s> 17 June", "On [crossed out: 3\nJune] or [crossed out: 4] 17 June"),
        ("2<sup>32</sup> of H<sub>2</sub>O, 740<sup>[1](#n)</sup>", "2^32 of H₂O, 740 [footnote 1]"),
        ('<span style="text-decoration:line-through">No</span> dogs', "[crossed out: No] dogs"),
        ("- [x] Post\n- [ ] Keys", "- ☒ Post\n- ☐ Keys"),
        ("1. Stop\n   1. Belt\n   1. Fan\n1. Go", "1. Stop\n   1. Belt\n   2. Fan\n2. Go"),
        (
            "![Floor plan](http://a.org/b(1).png) ![](data:image/png;base64,AAAA)",
            '[image "Floor plan": not read] <http://a.org/b(1).png> [image: not read]',
        ),
        ('Hi ![](https://img.shields.io/a.svg)<img src="b.png" alt="Map">', 'Hi [image "Map": not read]'),
        (
            "| a | b |\n|-|-|\n| ~~1~~ | ![](icon-yes.png) |",
            '| a | b |\n| [crossed out: 1] | [icon "icon-yes.png": not read] |',
        ),
        ('<table>\n<tr><td rowspan="2">A<td>1</tr>\n\n<tr><td>2</tr>\n</table>\n\nEnd', "A | 1\nA | 2\nEnd"),
        ("--- \ntitle: Plan\n--- \nHi", "title: Plan\nHi"),
        ("## ~~Old~~ plan", "[crossed out: Old] plan"),
    ],
)
def test_markdown_keeps_its_meaning(typed, shown):
    assert parse("a.md", typed.encode()).text == shown


@pytest.mark.parametrize(
    "typed",
    [
        "Use `~~a~~` and ``<sup>`1`</sup>`` in <region>, ~5 to ~7 times, or \\~~b~~.",
        "- Run:\n\n  ```\n  ~~a~~ ![b](c)\n  1. x\n  1. y\n  ```",
        "3. Fees\n5. Taxes",
        "<Tabs>\n<TabItem label='Linux'>",
    ],
)
def test_markdowns_code_and_placeholders_stay_as_typed(typed):
    assert parse("a.md", typed.encode()).text == typed


def test_the_sample_of_rst_has_its_warning_under_the_right_heading():
    found = parse("backups.rst", (SAMPLES / "backups.rst").read_bytes())
    assert [(each.place, each.anchor) for each in found.passages if "ledger" in each.text] == [
        ("Backups > Staging only", "staging-only")
    ]
    assert (found.kind, found.title, found.passages[-1].place) == ("rst", "Backups", "Backups > Production")


def test_rst_levels_follow_the_order_in_which_styles_appear():
    text = (
        "=======\n Guide\n=======\nHi\n\nThe ``db`` tool\n===============\nA\n\n----\n\nKeys\n~~~~\nB\n\n設定\n====\nC"
    )
    assert [place for place, _ in sections("index.rst.txt", text)] == [
        "Guide",
        "Guide > The db tool",
        "Guide > The db tool > Keys",
        "Guide > 設定",
    ]


def test_rst_never_opens_an_included_file(tmp_path):
    (other := tmp_path / "other.txt").write_text("Not for the reader")
    text = parse("a.rst", f".. include:: {other}\n\n.. csv-table::\n   :file: {other}".encode()).text
    assert text.count('[included file "') == 2 and "Not for" not in text


def test_rst_numbers_steps_and_marks_pictures_but_not_in_code():
    code = "Type::\n\n   Title\n   =====\n   #. a\n   .. image:: b.png"
    text = f"#. Stop\n\n   #. Belt\n\n#. Wait 2\\ :sup:`8` s\n\n.. figure:: plan.png\n   :alt: Plan\n\n{code}"
    assert sections("a.rst", text) == [
        ("", f"1. Stop\n\n   1. Belt\n2. Wait 2^8 s\n[image: not read]\n   :alt: Plan\n{code}")
    ]


def test_every_part_of_a_long_table_in_rst_has_its_header():
    rows = "\n".join(f"town{n:03}  {n}" for n in range(200))
    parts = sections("a.rst", f"=======  ====\nTown     Sold\n=======  ====\n{rows}\n=======  ====")
    assert len(parts) > 1 and all(text.startswith("Town     Sold\n") for _, text in parts)


@pytest.mark.parametrize("name", ["a.md", "a.rst"])
def test_no_word_is_lost_whatever_markup_stands_round_it(name):
    rng = random.Random(8)
    gaps = [
        " ",
        "\n",
        "\n\n",
        "\n====\n",
        "\n---\n",
        "\n   ",
        "\n1. ",
        "\n#. ",
        "\n> ",
        "~~",
        "`",
        "::\n\n",
        " | ",
        "\n- [x] ",
    ]
    gaps += ["\n\n<table><td>", "</table>\n", "<del>", "</del>", "\n```\n", "\n|-|-|\n"]
    for _ in range(150):
        text = "".join(f"W{n}x{rng.choice(gaps)}" for n in range(rng.randint(1, 40)))
        found = parse(name, text.encode())
        assert found.kind != "text" and re.findall(r"W\d+x", text) == sorted(
            set(re.findall(r"W\d+x", found.text)), key=lambda word: int(word[1:-1])
        ), text
