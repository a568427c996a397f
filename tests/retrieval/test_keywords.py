"""Exact ids, host addresses and version numbers, and names with or without their accents."""

import random
from pathlib import Path

from agent_core.text.identifiers import identifiers_held, identifiers_in
from tests.retrieval.handbook import add, embed, found, search, write

SAMPLES = Path(__file__).parents[1] / "documents" / "samples"


async def test_a_host_is_found_by_its_address_with_or_without_vectors(one_library):
    await add(one_library, SAMPLES / "addresses")
    for _ in ("keywords", "and vectors"):
        for address, name in {"10.3.7.1": "a.md", "10.7.3.1": "b.md", "10.1.3.7": "c.md"}.items():
            assert (await found(one_library, f"host {address}"))[0] == name
        await embed(one_library)


async def test_an_identifier_comes_before_those_that_resemble_it(library, tmp_path):
    long = "It is described at length, for everyone who has just joined and wants to know about it."
    pairs = {
        "release 2.4.1": ("Release v2.4.1 adds exports.", "Release 1.2.4.1. Release 2.4.10. Release 4.2.1."),
        "release v3.10": ("Release 3\\.10 is slow.", "Release 3.10.2. Release 10.3."),
        "gateway 192.168.1.2": ("See http://192.168.1.2:8080/ for the gateway.", "Gateway 192.168.2.1"),
        "2001:db8::7:1": ("The router is 2001:db8::7:1.", "2001:db8::1:7"),
        "db.eu.example.org": ("Connect to DB.EU.example.org.", "eu.db.example.org"),
        "invoice INV-2024-0012": ("Invoice INV\u20112024\u20110012 is paid.", "Invoice INV-0012-2024"),
    }
    files = {f"exact{n}.txt": f"{exact} {long}" for n, (exact, _) in enumerate(pairs.values())}
    files |= {f"near{n}.txt": near for n, (_, near) in enumerate(pairs.values())}
    await add(library, write(tmp_path / "ids", files), embed=True)
    assert [(await found(library, query))[0] for query in pairs] == [f"exact{n}.txt" for n in range(len(pairs))]


async def test_an_address_is_found_among_more_lookalikes_than_a_search_takes(library, tmp_path):
    crowd = "".join(f"# Host 10.7.3.1\n\nHost 10.1.3.7, number {n}.\n\n" for n in range(130))
    await add(library, write(tmp_path / "net", {"crowd.md": crowd, "a.md": (SAMPLES / "addresses/a.md").read_text()}))
    assert (await found(library, "host 10.3.7.1"))[0] == "a.md"


async def test_a_figure_in_a_long_question_does_not_outweigh_its_other_words(one_library, tmp_path):
    files = {"leave.txt": "Paid leave may be taken in half days.", "desks.txt": "Desks are 1.5 metres wide."}
    await add(one_library, write(tmp_path / "docs", files), embed=True)
    assert (await found(one_library, "may I take 1.5 days of paid leave?"))[0] == "leave.txt"


def test_a_dotted_number_is_held_only_whole():
    chance = random.Random(5)
    for _ in range(300):
        wanted, other = (".".join(chance.choices(["1", "2", "12"], k=chance.randint(2, 4))) for _ in range(2))
        text = chance.choice(["", "v", "(", "at "]) + other + chance.choice(["", ".", ":80", "/24", ", and"])
        assert bool(identifiers_held(text, identifiers_in(f"what is {wanted}?"))) == (wanted == other), (wanted, text)


async def test_names_are_found_without_their_accents(one_library):
    await add(one_library, SAMPLES / "names")
    for query, name in {"Helsingor": "a", "Bialystok": "b", "Diyarbakir": "c", "Cordoba": "d", "IŞIK": "c"}.items():
        assert await found(one_library, query) == [f"{name}.md"]


async def test_names_are_found_with_accents_that_the_document_lacks_and_in_other_scripts(library, tmp_path):
    names = {
        "Łódź": "Lodz",
        "Da Nang": "Đà Nẵng",
        "Thorshofn": "Þórshöfn",
        "Aero": "Ærø",
        "istanbul": "İSTANBUL",
        "محمد": "مُحَمَّد",
        "חיפה": "חֵיפָה",
    }
    await add(library, write(tmp_path / "places", {f"{n}.txt": text for n, text in enumerate(names.values())}))
    assert [await found(library, query) for query in names] == [[f"{n}.txt"] for n in range(len(names))]


async def test_a_long_id_in_a_workbook_finds_its_row(one_library):
    await add(one_library, SAMPLES / "long-ids.xlsx")
    [hit] = await search(one_library, "8812004455671230")
    assert any("8812004455671230" in row and "2A" in row for row in hit.text.splitlines())


async def test_a_hidden_sheet_is_marked_and_comes_after_the_one_that_shows(one_library):
    await add(one_library, SAMPLES / "hidden-sheet.xlsx")
    for _ in ("keywords", "and vectors"):
        shown, hidden = await search(one_library, "atrium seats")
        assert "80" in shown.text and "140" in hidden.text and hidden.place.startswith("hidden sheet")
        await embed(one_library)
