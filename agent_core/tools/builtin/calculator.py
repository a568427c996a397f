"""The `calculate` tool: a tokenizer and an evaluator for arithmetic as people type it, exact wherever possible."""

import math
import operator
import re
import statistics
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal, localcontext
from fractions import Fraction
from types import MappingProxyType
from typing import Any

from agent_core.tools.decorator import tool
from agent_core.tools.result import ToolError

Token = Fraction | str

MULTIPLES = MappingProxyType[str, Fraction | int](
    {"%": Fraction(1, 100), "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
)
_SPELLINGS = (
    (r"^\s*(?:what is|what's|calculate)\b|[$€£¥₹]|\bmath\.|[=?\s]+$", ""),
    (r"\*\*|\bto the power of\b", "^"),
    (r"[×·⋅∗✕]|(?<![a-z])x(?![a-z])|\btimes\b|\bmultiplied by\b", "*"),
    (r"[÷⁄∕]|\bdivided by\b|\bover\b", "/"),
    (r"[−–—‐]|\bminus\b", "-"),
    (r"\bplus\b", "+"),
    (r"\bsquared\b", "^2"),
    (r"\bcubed\b", "^3"),
    (r"√|\bsquare root\b", " sqrt "),
    (r"π", " pi "),
    (r"\b(?:average|avg)\b", "mean"),
    # % is also a remainder when a sign is attached to the next number: 17 % -5, but not 17% - 5 or 10%-5%.
    (r"%(?= ?[\d(])|(?<= )%(?= ?[-+][\d(.](?![\d.,]* ?%))|\bmodulo\b", " mod "),
    (r"(?<![a-z])per ?cent\b", "%"),
    (r"(?<![a-z])deg(?:rees?)?\b(?! ?\()", "°"),
    (r"(?<=\d)k\b", " thousand"),
    (r"(?<![a-z])bn\b", " billion"),
    (r"[\[{]", "("),
    (r"[\]}]", ")"),
    (r"(?<=\d)[_'’ ](?=\d{3}(?!\d))", ""),
)
_TOKEN = re.compile(r"(?P<number>(?:\d+(?:[.,]\d+)*\.?|\.\d+)(?:e[-+]?\d+)?)|[a-z]+(?:2|10)?(?=\()|[a-z]+|//|\S")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?")  # 1,250,000.5 and 12,50,000
_CONTINENTAL = re.compile(r"\d+,\d+|[1-9]\d{0,2}(?:\.\d{3})+,\d+|[1-9]\d{0,2}(?:\.\d{3}){2,}")  # 1,5 and 1.250,5
_DATE = re.compile(r"\b(?:1[5-9]|20)\d\d-(?:0\d|1[0-2])-[0-3]\d\b")
_TAKE_SEVERAL = frozenset(
    ("min", "max", "sum", "mean", "median", "round", "pow", "log", "gcd", "lcm", "comb", "perm", "hypot", "atan2")
)

Number = Fraction | float

_MAX_CHARS = 1_000
_MAX_BITS = 10_000  # about 3,000 digits
_EXACT_DIGITS = 60
_NOISE = 1e-14  # the relative error that floats leave behind


def tokenize(expression: str) -> list[Token]:
    text = _spelled_plainly(expression)
    if _DATE.search(text):
        raise ToolError("Dates cannot be calculated with. Subtract the years, then allow for the month and day.")
    found: list[Token] = []
    in_list = [False]  # for each open bracket, whether commas separate arguments inside it
    for match in _TOKEN.finditer(text):
        token = match[0]
        if not match["number"]:
            if token == "(":
                in_list.append(bool(found) and found[-1] in _TAKE_SEVERAL)
            elif token == ")" and len(in_list) > 1:
                in_list.pop()
            found.append("," if token == ";" else token)
        elif not in_list[-1] or (_GROUPED.fullmatch(token) and re.search(", |;", text)):
            found.append(_number(token))
        elif _GROUPED.fullmatch(token):
            raise ToolError(f"{token} could be one number or several. Put a space after each comma between values.")
        else:
            found += [item for part in token.split(",") for item in (",", _number(part))][1:]
    return found


def _spelled_plainly(expression: str) -> str:
    # Unicode's own folding would make 2² into 22, and 1½ into 11/2.
    text = re.sub(r"[⁻⁰¹²³⁴-⁹]+", r"^(\g<0>)", expression)
    text = re.sub(r"(?<!\d)(\d*) ?([¼-¾⅐-⅞])", lambda match: f"({match[1] or 0}+{match[2]})", text)
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    text = re.sub(r"(?<![\d.,])(\d+) (\d{1,2}/\d+)", r"(\1+\2)", text)
    for spelling, sign in _SPELLINGS:
        text = re.sub(spelling, sign, text)
    return text


def _number(token: str) -> Fraction:
    digits, _, exponent = token.partition("e")
    if _GROUPED.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _CONTINENTAL.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    if "," in digits or digits.rstrip(".").count(".") > 1:
        raise ToolError(f"{token} is not a number. Write it like 1250.5.")
    if abs(int(exponent or 0)) > 3_000:
        raise OverflowError
    return Fraction(digits.rstrip(".")) * Fraction(10) ** int(exponent or 0)


def _whole(value: Number) -> int:
    if value != int(value):
        raise ValueError("not a whole number")
    return int(value)


def _combinatoric(function: Callable[..., int]) -> Callable[..., int]:
    def count(*values: Number) -> int:
        if values[-1] > 1_000 and values[0] > 1_000:
            raise OverflowError
        if len(values) > 1 and min(values) * _whole(values[0]).bit_length() > 10 * _MAX_BITS:
            raise OverflowError
        return function(*map(_whole, values))

    return count


def _trigonometric(function: Callable[[float], float]) -> Callable[[Number], float]:
    def at(angle: Number) -> float:
        value = function(float(angle))
        if abs(value) > 1 / _NOISE:
            raise ValueError("at a pole")
        return 0 if abs(value) < _NOISE * min(abs(float(angle)), 1_000) else value

    return at


def _round(value: Number, places: Number = 0) -> Number:
    """Round halves away from zero, as taught at school."""
    scale = _power(Fraction(10), Fraction(_whole(places)))
    sign = -1 if value < 0 else 1
    return sign * math.floor(sign * value * scale + Fraction(1, 2)) / scale


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, Fraction) and exponent == int(exponent):
        bits = max(abs(base.numerator), base.denominator).bit_length() - 1
        if bits * abs(int(exponent)) <= _MAX_BITS:
            return base ** int(exponent)
    if base < 0 and isinstance(exponent, Fraction) and exponent.denominator % 2:
        return math.pow(-base, exponent) * (-1 if exponent.numerator % 2 else 1)
    if not (value := math.pow(base, exponent)) and base:
        raise OverflowError
    return value


def _add(left: Number, right: Number) -> Number:
    total = left + right
    return Fraction(0) if isinstance(total, float) and abs(total) < _NOISE * math.fabs(left) else total


_PLAIN = "sqrt cbrt exp log2 log10 asin acos atan atan2 sinh cosh tanh floor ceil hypot degrees radians"
_FUNCTIONS: Mapping[str, Any] = MappingProxyType(
    {name: getattr(math, name) for name in _PLAIN.split()}
    | {name: _trigonometric(getattr(math, name)) for name in ("sin", "cos", "tan")}
    | {name: _combinatoric(getattr(math, name)) for name in ("factorial", "comb", "perm")}
    | {"abs": abs, "round": _round, "pow": _power, "ln": math.log, "log": lambda x, base=10: math.log(x, base)}
    | {"min": lambda *x: min(x), "max": lambda *x: max(x), "sum": lambda *x: sum(x)}
    | {"mean": lambda *x: statistics.mean(x), "median": lambda *x: statistics.median(x)}
    | {"gcd": lambda *x: math.gcd(*map(_whole, x)), "lcm": lambda *x: math.lcm(*map(_whole, x))}
)
_CONSTANTS = MappingProxyType({"pi": math.pi, "e": math.e, "tau": math.tau})
_PRODUCTS: Mapping[str, Callable[[Any, Any], Any]] = MappingProxyType(
    {"*": operator.mul, "of": operator.mul, "/": operator.truediv, "//": operator.floordiv, "mod": operator.mod}
)


def _checked(value: Number | int) -> Number:
    if isinstance(value, float):
        if not math.isfinite(value):
            raise OverflowError
        return value
    if abs(value.numerator).bit_length() > _MAX_BITS or value.denominator.bit_length() > _MAX_BITS:
        if not float(value):
            raise OverflowError
        return float(value)
    return Fraction(value)


class _Evaluator:
    """A recursive-descent parser that evaluates as it reads, with one method for each level of precedence."""

    def __init__(self, found: list[Token]) -> None:
        self._left = found[::-1]
        self._last: Token = ""

    def read(self) -> Number:
        value = self._sum()
        if self._left:
            raise self._unexpected()
        return value

    def _take(self, *wanted: str) -> str:
        if self._left and self._left[-1] in wanted:
            self._last = self._left.pop()
            return str(self._last)
        return ""

    def _unexpected(self) -> ToolError:
        found = self._left[-1] if self._left else None
        place = (
            "it ends too soon"
            if found is None
            else f"“{found if isinstance(found, str) else format_number(found)}” is out of place"
        )
        return ToolError(
            f"Cannot calculate that: {place}. Use only numbers, + - * / ^ % ( ) and functions such as sqrt, log and "
            "round. Look up any unknown value first."
        )

    def _sum(self) -> Number:
        value, in_percent = self._term()
        while sign := self._take("+", "-"):
            term, is_percentage = self._term()
            # As on a desk calculator, 80 + 15% is 92; but 10% + 15% is 25%.
            if is_percentage and not in_percent:
                term *= value
            in_percent &= is_percentage
            value = _checked(_add(value, term if sign == "+" else -term))
        return value

    def _term(self) -> tuple[Number, bool]:
        """Read a product. Also return whether it is just a percentage, such as 15%."""
        before = len(self._left)
        value = self._product()
        return value, self._last == "%" and before - len(self._left) == 2

    def _product(self) -> Number:
        value = self._signed()
        while True:
            if sign := self._take(*_PRODUCTS):
                value = _checked(_PRODUCTS[sign](value, self._signed()))
            elif self._left and self._left[-1] in ("(", *_FUNCTIONS, *_CONSTANTS):
                value = _checked(value * self._signed())
            else:
                return value

    def _signed(self) -> Number:
        if sign := self._take("+", "-"):
            return self._signed() * (1 if sign == "+" else -1)
        value = self._suffixed()
        return _checked(_power(value, self._signed())) if self._take("^") else value

    def _suffixed(self) -> Number:
        value = self._atom()
        while suffix := self._take("!", "°", *MULTIPLES):
            if suffix in MULTIPLES:
                value = _checked(value * MULTIPLES[suffix])
            else:
                value = _checked(_FUNCTIONS["factorial" if suffix == "!" else "radians"](value))
        return value

    def _atom(self) -> Number:
        if self._left and isinstance(number := self._left[-1], Fraction):
            self._last = self._left.pop()
            return number
        if name := self._take(*_CONSTANTS):
            return _CONSTANTS[name]
        name = self._take(*_FUNCTIONS)
        if self._take("("):
            values = [self._sum()]
            while name and self._take(","):
                values.append(self._sum())
            if not self._take(")"):
                raise self._unexpected()
        elif name:
            self._take("of")
            values = [self._suffixed()]
        else:
            raise self._unexpected()
        try:
            return _checked(_FUNCTIONS[name](*values)) if name else values[0]
        except TypeError:
            raise ToolError(f"{name} does not take {len(values)} value(s).") from None


def format_number(value: Number, digits: int = 12) -> str:
    """Format a number without float noise: in full if it is exact and short, or else to `digits` significant digits."""
    exact = Fraction(value)
    with localcontext(prec=_EXACT_DIGITS) as decimals:
        number = Decimal(exact.numerator) / exact.denominator
        short = exact.denominator == 1 or len(number.normalize().as_tuple().digits) <= 20
        is_exact = isinstance(value, Fraction) and Fraction(number) == exact and short
        if not is_exact:
            decimals.prec = max(digits, min(number.adjusted() + 1, 15))
        number = number.normalize()
    return f"{number:f}" if -10 < number.adjusted() < (_EXACT_DIGITS if is_exact else 15) else f"{number:e}"


def evaluate(expression: str) -> Number:
    if len(expression) > _MAX_CHARS:
        raise ToolError(f"The expression is longer than {_MAX_CHARS:,} characters. Work it out in parts.")
    try:
        return _Evaluator(tokenize(expression)).read()
    except ZeroDivisionError:
        raise ToolError("That divides by zero, so it has no value.") from None
    except OverflowError:
        raise ToolError("A number in that is too large or too small to work out.") from None
    except ValueError:
        raise ToolError("That has no real value: a function was given a number outside its range.") from None
    except RecursionError:
        raise ToolError("The expression is nested too deeply. Work it out in parts.") from None


@tool(status="Calculating {expression}", local=True, privacy="derived")
async def calculate(expression: str) -> str:
    """Work out arithmetic, such as 12.5 * (3 + 4)^2 or 15% of 80. Use it for every calculation."""
    value = evaluate(expression)
    equation = f"{' '.join(expression.split()).rstrip('=? ')} = {format_number(value)}"
    return "\n".join([equation, *_conventions(expression)])


def _conventions(expression: str) -> list[str]:
    """Return notes on the conventions used, such as log's base, so that the model can correct a wrong assumption."""
    used, notes = set(tokenize(expression)), []
    if "log" in used:
        notes.append("log is to base ten unless a base is given. The natural logarithm is ln.")
    if used & {"sin", "cos", "tan", "asin", "acos", "atan", "atan2"} and not used & {"°", "pi", "radians", "degrees"}:
        notes.append("Angles are in radians. Mark degrees with °, or convert a result with degrees().")
    return notes
