import csv
import json
import random

import pytest

from agent_core.conversation import Answer, Claim
from agent_core.evaluation import BUILT_IN, Attempt, Case, Score, read_cases, score, summarise
from agent_core.settings import SetupError
from agent_core.tools.loader import BUILT_IN as TOOLS

CASES = [Case("1", "Who, then?", ("Zoë",)), Case("2", "How many?", ("12",))]


def read(tmp_path, content, name="questions.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_cases(tmp_path / name)


@pytest.mark.parametrize(
    "content",
    [
        'question,answer\n"Who, then?",Zoë\nHow many?,12\n',
        "\ufeffsep=;\r\n Question ;Expected Answer;Note\r\nWho, then?;Zoë;x\r\n;;\r\nHow many?; 12 ;\r\n",
        "Questions\n\nanswer\tquestion\rZoë\tWho, then?\r12\tHow many?",
        '{"question": "Who, then?", "answer": "Zoë"}\n\n{"Question": "How many?", "answer": 12}',
        '[\n {"_id": "1", "question": "Who, then?", "answer": ["Zoë"], "context": [["a", ["b"]]]},\n'
        ' {"_id": 2, "question": "How many?", "answer": "12"}\n]',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == CASES


def test_a_bare_list_of_questions_may_hold_commas(tmp_path):
    assert read(tmp_path, "question\nWho, then?\n") == [Case("1", "Who, then?")]


def test_an_exported_cell_reads_back_as_the_original(tmp_path):
    cases = read(tmp_path, "id,question,answer,rating\na,'=1+1?,,bad\nb,'tis so?,'-5,bad\n")
    assert cases == [Case("a", "=1+1?"), Case("b", "'tis so?", ("-5",))]


def test_any_text_survives_a_csv_file(tmp_path):
    chance = random.Random(1)
    questions = ["Q" + "".join(chance.choices(',;|\t"é\n\u2028 a', k=9)) + "?" for _ in range(200)]
    with (tmp_path / "q.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("question", "answer"), *((question, "x") for question in questions)])
    assert [case.question for case in read_cases(tmp_path / "q.csv")] == questions


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("prompt,answer\nWho?,Me", "no `question` column"),
        ("question,answer\n", "holds no questions"),
        ("question,answer\nWho?,Me\nWho, then?,Me", "more cells than columns at line 3"),
        ('question,answer\n"Who?,Me\nWhy?,So', 'stray " at line 2'),
        ("question,answer\n,Me", "no `question` at line 2"),
        ("question,answer,expected\nWho?,Me,You", "two different values for `answer`"),
        ('{"question": "Who?"}\n{"question": }', "not valid JSON at line 2"),
        ('{"question": "Who?"}\n{"prompt": "Why?"}', "no `question` at record 2"),
        ('{"question": "Who?", "answer": {"text": "Me"}}', "where text belongs at record 1"),
        (b"\x7fELF" + bytes(range(32)) * 9, "not text"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(SetupError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_file_in_another_encoding_gives_the_same_cases(tmp_path, encoding):
    text = "question,answer\r\nWho wrote “Wuthering Heights”?,Emily Brontë\r\nWhat does a café serve?,Coffee"
    assert read(tmp_path, text.encode(encoding)) == read(tmp_path, text)


def test_the_built_in_set_has_a_question_for_every_tool():
    assert {case.id for case in read_cases(BUILT_IN)} >= {"weather", *(tool.name for tool in TOOLS)}


def test_hotpotqa_is_read_as_it_is(shared_data):
    file = shared_data / "hotpotqa" / "questions.jsonl"
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]
    assert read_cases(file) == [Case(row["id"], row["question"].strip(), (row["answer"].strip(),)) for row in rows]


@pytest.mark.parametrize(
    ("answer", "expected", "result"),
    [
        ("**The Beatles** [1].", "beatles", (True, 1, True)),
        ("It was Zoe's band", "Zoë", (False, 0.4, True)),
        ("2 461 832.00", "2,461,832", (True, 1, True)),
        ("The U.S.", "US", (True, 1, True)),
        ("Paris, France", "Paris Hilton", (False, 0.5, False)),
        ("It is 3.5 [35].", "35", (False, 0, False)),
        ("In 1912", "12", (False, 0, False)),
        ("5", "-5", (False, 0, False)),
        ("1914–1918", "1914-1918", (True, 1, True)),
        ("Yes, both are.", "yes", (False, 0, True)),
        ("I found no record.", "no", (False, 0, False)),
        ("是巴黎。", "巴黎", (False, 0.8, True)),
        ("", "?", (False, 0, False)),
    ],
)
def test_scores(answer, expected, result):
    assert score(answer, [expected]) == Score(*result)


@pytest.mark.parametrize("answer", ["1889-03-31", "March 31st, 1889", "31st March 1889"])
def test_a_date_matches_however_it_is_written(answer):
    assert score(answer, ["31 March 1889"]).exact_match and not score(answer, ["3 March 1889"]).exact_match


def test_any_expected_answer_will_do_and_none_means_no_score():
    assert score("NYC", ["New York", "NYC"]) == Score(True, 1, True)
    assert score("NYC", []) is None


def test_a_wrong_comparison_that_names_both_sides_is_no_match():
    assert score("Bern is older than Oslo.", ["Oslo"], short="Bern") == Score(False, 0, True)


def test_an_answer_that_never_went_to_the_verifier_does_not_count_as_verified():
    bare = Attempt(CASES[0], Answer("Zoë."), (), 1, 1)
    doubted = Attempt(CASES[0], Answer("Zoë.", claims=(Claim("Zoë.", 0, 4, "unsupported"),)), (), 1, 1)
    assert (summarise([bare]).unverified_rate, summarise([bare, doubted]).unverified_rate) == (None, 1)
