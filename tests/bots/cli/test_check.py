import json

import pytest

from tests.standins.model import Fail, doubting, model_standin, verdicts

SOUND = "The café opened in 1931 [1]."
INVENTED = "Sailors claim that its ghost still whistles at midnight."
ROW = {"id": "a", "question": "When?", "sources": [{"number": 1, "text": "The café opened in 1931."}]}


@pytest.fixture
async def provider():
    async with model_standin() as provider:
        provider.verifier = doubting("Sailors")
        yield provider


@pytest.fixture
def check(cli, provider, tmp_path):
    async def check(text, *options, encoding="utf-8"):
        (file := tmp_path / "a.jsonl").write_text(text, encoding)
        return await cli("check", str(file), *options, env=provider.env)

    return check


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_check_gives_the_places_of_what_no_source_bears_out(check, encoding):
    rows = [ROW | {"answer": f"{SOUND} {INVENTED}"}, ROW | {"id": 7, "answer": SOUND}]
    ran = await check("\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows), "--json", encoding=encoding)
    first, second = map(json.loads, ran.out.splitlines())
    [span] = first["unsupported"]
    assert (rows[0]["answer"][span["start"] : span["end"]], span["text"], span["doubt"]) == (
        INVENTED,
        INVENTED,
        "unfound",
    )
    assert (ran.code, first["id"], first["claims"], second["id"], second["unsupported"]) == (0, "a", 2, 7, [])
    assert second["verdicts"][0]["quote"] == "The café opened in 1931."


async def test_a_contradiction_and_a_wrong_citation_are_printed_with_their_quotations(check, provider):
    provider.verifier = [verdicts(("contradicted", 1, "opened in 1931"), ("supported", 2, "shuts at ten"))]
    sources = [{"text": "It opened in 1931."}, {"text": "It shuts at ten."}]
    ran = await check(json.dumps({"answer": "It opened in 1958 [1]. It shuts at ten [1].", "sources": sources}))
    assert ran.out == (
        "1: 0-22 “It opened in 1958 [1].” (a source says otherwise: [1] “opened in 1931”); "
        "23-43 “It shuts at ten [1].” (from another source than it cites: [2] “shuts at ten”)\n"
    )


async def test_a_bad_line_is_named_and_the_rest_are_checked(check):
    ran = await check("\n".join(["{oops", json.dumps(ROW), json.dumps(ROW | {"answer": SOUND})]))
    assert (ran.code, ran.out) == (1, "a: nothing flagged\n")
    assert "line 1: it is not JSON" in ran.err and "line 2: answer: Field required" in ran.err


async def test_a_single_answer_may_be_indented(check):
    ran = await check(json.dumps(ROW | {"answer": SOUND}, indent=2))
    assert (ran.code, ran.out) == (0, "a: nothing flagged\n")


async def test_a_model_that_fails_is_not_taken_for_a_clean_result(check, provider):
    provider.verifier = [Fail(401, "Incorrect API key provided.", code="invalid_api_key")]
    ran = await check(json.dumps(ROW | {"answer": SOUND}))
    assert (ran.code, ran.out) == (1, "a: not checked\n") and "OPENAI_API_KEY" in ran.err


@pytest.mark.parametrize("sources", [[], [{"text": ""}]])
async def test_an_answer_with_no_source_text_does_not_pass(check, sources):
    ran = await check(json.dumps({"answer": SOUND, "sources": sources}), "--json")
    assert (ran.code, json.loads(ran.out)["unchecked"]) == (1, 1)
