import json

import pytest

SOUND = "The café opened in 1931 [1]."
INVENTED = "Sailors claim that its ghost still whistles at midnight."
ROW = {"id": "a", "question": "When?", "sources": [{"number": 1, "text": "The café opened in 1931."}]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_check_gives_the_places_of_what_no_source_bears_out(cli, tmp_path, encoding):
    rows = [ROW | {"answer": f"{SOUND} {INVENTED}"}, ROW | {"id": 7, "answer": SOUND}]
    (file := tmp_path / "a.jsonl").write_text(
        "\r\n\r\n".join(json.dumps(r, ensure_ascii=False) for r in rows), encoding
    )
    ran = await cli("check", str(file), "--json")
    first, second = map(json.loads, ran.out.splitlines())
    assert [rows[0]["answer"][span["start"] : span["end"]] for span in first["unsupported"]] == [INVENTED]
    assert (ran.code, first["id"], second["id"], second["unsupported"]) == (0, "a", 7, [])


async def test_a_bad_line_is_named_and_the_rest_are_checked(cli, tmp_path):
    (file := tmp_path / "a.jsonl").write_text(
        "\n".join(["{oops", json.dumps(ROW), json.dumps(ROW | {"answer": SOUND})])
    )
    ran = await cli("check", str(file))
    assert (ran.code, ran.out) == (1, "a: nothing flagged\n")
    assert "line 1: it is not JSON" in ran.err and "line 2: answer: Field required" in ran.err


async def test_a_single_answer_may_be_indented(cli, tmp_path):
    (file := tmp_path / "a.json").write_text(json.dumps(ROW | {"answer": SOUND}, indent=2))
    ran = await cli("check", str(file))
    assert (ran.code, ran.out) == (0, "a: nothing flagged\n")
