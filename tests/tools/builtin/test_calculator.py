"""The `calculate` tool."""

import random
from fractions import Fraction

import pytest

from agent_core.tools import ToolError
from agent_core.tools.builtin.calculator import calculate, evaluate

SUMS = """
8317 * 296 -> 2461832 | 8317 times 296 -> 2461832 | 8317 x 296 -> 2461832 | 3×4÷6−1 -> 1 | 2^10 -> 1024
2*3^2 -> 18 | 2^3^2 -> 512 | -2^2 -> -4 | 2**-1 -> 0.5 | 5000000^2 -> 25000000000000 | (-8)^(1/3) -> -2
1,250,000 / 8 -> 156250 | 1 250 000 + 1 -> 1250001 | 12,50,000 + 1 -> 1250001 | 1,5 * 2 -> 3 | 1.250,5 * 2 -> 2501
0,125 * 8 -> 1 | 007 + .5 -> 7.5 | 1.5e3 -> 1500 | $1.2 million / 4 -> 300000 | 5k * 2 -> 10000
15% of 80 -> 12 | 15 percent of 80 -> 12 | 80 + 15% -> 92 | 80 - 25% -> 60 | 10% + 15% -> 0.25 | 80 * 15% -> 12
1000 * (1 + 5%)^2 -> 1102.5 | 10 % 3 -> 1 | 10 mod 4 -> 2 | 7 // 2 -> 3 | 2(3 + 4) -> 14 | [1 + 2] * 3 -> 9
17 % -5 -> -3 | 17 % −5 -> -3 | 17 mod -5 -> -3 | 17% - 5 -> -4.83 | 10 % -5% -> 0.05 | 17 % +5 -> 2
0.1 + 0.2 -> 0.3 | 1.1 * 1.1 -> 1.21 | 1/3 -> 0.333333333333 | 1/3 * 3 -> 1 | sqrt(2)^2 - 2 -> 0 | sin(pi) -> 0
sin(30°) -> 0.5 | cos(60 degrees) -> 0.5 | √16 + 2² -> 8 | 1½ * 2 -> 3 | 1 1/2 * 2 -> 3 | 5! -> 120
log(1000) -> 3 | log(8, 2) -> 3 | log2(8) -> 3 | ln(e) -> 1 | exp(0) -> 1 | SQRT(9) -> 3 | square root of 81 -> 9
max(1,2) -> 2 | max(1,250, 300) -> 1250 | round(2.675,2) -> 2.68 | round(-2.5) -> -3 | mean(1, 2, 6) -> 3
comb(5, 2) -> 10 | 2pi -> 6.28318530718
2^100 -> 1267650600228229401496703205376 | 1e100 -> 1e+100 | 1.0001^100000 -> 22015.4560485
123456789.12 * 1000.5 -> 123518517514.56
"""


@pytest.mark.parametrize("case", SUMS.strip().replace("\n", " | ").split(" | "))
async def test_arithmetic_as_people_type_it(case):
    expression, value = case.split(" -> ")
    assert (await calculate(expression)).splitlines()[0] == f"{expression} = {value}"


@pytest.mark.parametrize(
    ("expression", "notes"),
    [
        ("log(2)", ["log is to base ten"]),
        ("sin(30)", ["Angles are in radians"]),
        ("asin(0.5)", ["Angles are in radians"]),
        *((plain, []) for plain in ("ln(2)", "log2(8)", "sin(30°)", "cos(pi)", "degrees(asin(0.5))", "6 * 7")),
    ],
)
async def test_a_convention_that_may_not_have_been_meant_is_stated(expression, notes):
    lines = (await calculate(expression)).splitlines()[1:]
    assert all(line.startswith(note) for line, note in zip(lines, notes, strict=True))


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        *((huge, "too large") for huge in ("9^9^9", "9**1000000", "1e999999999", "99999999!", "round(1, 10^9)")),
        ("comb(10^9, 10^8)", "too large"),
        ("1/0", "divides by zero"),
        ("sqrt(-1)", "no real value"),
        ("tan(90°)", "no real value"),
        ("2 * age", "“age” is out of place"),
        ("__import__('os')", "out of place"),
        ("1;2", "out of place"),
        ("2 3", "out of place"),
        ("(1 + 2", "ends too soon"),
        ("", "ends too soon"),
        ("max(100,200)", "one number or several"),
        ("1.2.3", "not a number"),
        ("2026-12-25 - 1963-12-18", "Dates"),
        ("sqrt(1, 2)", "does not take"),
        ("(" * 400 + "1" + ")" * 400, "nested too deeply"),
        ("1+" * 600, "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_worked_out_is_refused_with_its_cause(expression, cause):
    with pytest.raises(ToolError, match=cause):
        evaluate(expression)


def test_random_sums_are_exact():
    rng = random.Random(1)
    for _ in range(300):
        a, b, c, d = (rng.randint(1, 10**9) for _ in range(4))
        assert evaluate(f"{a:,} − {b / 100:,.2f} × {c} ÷ {d:,}") == a - Fraction(b, 100) * c / d


async def test_random_text_gives_a_value_or_a_plain_refusal():
    rng, values = random.Random(2), 0
    parts = [*"0129+-*/^%!(),.e ²½°", "sqrt(", "max(", "round(", "perm(", "pi", "999", " of ", "log(", "tan("]
    for _ in range(4_000):
        try:
            if " = " in await calculate("".join(rng.choices(parts, k=rng.randint(1, 7)))):
                values += 1
        except ToolError:
            continue
    assert values > 100
