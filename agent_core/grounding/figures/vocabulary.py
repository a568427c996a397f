"""The words around a number that change what it is worth."""


def _spelled(table: dict[str, float]) -> dict[str, float]:
    return {word: value for words, value in table.items() for word in words.split()}


SCALES = _spelled(
    {
        "hundred": 1e2,
        "thousand tausend mille mil тыс тысяч тысячи 千": 1e3,
        "万 萬 만": 1e4,
        "lakh lakhs लाख": 1e5,
        "million millions millionen millón millones milhão milhões milione milioni miljoen mio mln mn": 1e6,
        "млн миллион миллиона миллионов": 1e6,
        "crore crores करोड़": 1e7,
        "亿 億 억": 1e8,
        "billion billions milliard milliards milliarde milliarden miliardi miljard bilhões mrd bn млрд": 1e9,
        "trillion trillions billionen billones tn 兆 万亿": 1e12,
        "quadrillion": 1e15,
        "quintillion": 1e18,
    }
)
LETTER_SCALES = {"k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}  # or kelvins, metres, bytes and tonnes

_ONES = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
eighteen nineteen"""
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {
    **{word: value for words in (_ONES, _ORDINALS) for value, word in enumerate(words.split(), 1)},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    "dozen": 12,
    "half": 0.5,
    "quarter": 0.25,
}

# For each kind of quantity, what one of each unit is worth in the first. Models convert these in their heads.
_UNITS: dict[str, dict[str, float]] = {
    "length": {
        "m metre meter": 1,
        "km kilometre kilometer": 1000,
        "cm centimetre centimeter": 0.01,
        "mm millimetre millimeter": 0.001,
        "mi mile": 1609.344,
        "ft foot feet": 0.3048,
        "in inch inches": 0.0254,
    },
    "area": {"km2 sqkm": 1, "mi2 sqmi": 2.589988, "ha hectare": 0.01, "acre": 0.004046856},
    "mass": {
        "kg kilogram kilo": 1,
        "g gram": 0.001,
        "lb pound": 0.45359237,
        "oz ounce": 0.02834952,
        "st stone": 6.35029,
        "tonne": 1000,
    },
    "speed": {"km/h kph": 1, "mph": 1.609344, "m/s": 3.6, "knot": 1.852},
    "volume": {"l litre liter": 1, "ml": 0.001, "gal gallon": 3.785412, "fl": 0.02957353},
    "time": {"second sec": 1, "minute min": 60, "h hour": 3600, "day": 86_400, "week": 604_800, "month": 2_629_746},
    "temperature": {"°c celsius": 1, "°f fahrenheit": 5 / 9, "k kelvin": 1},
    "sterling": {"£ gbp": 1, "p pence gbx": 0.01},
}
FREEZING = _spelled({"°f fahrenheit": 32, "k kelvin": 273.15})  # where a scale puts 0 °C
UNITS = {unit: (kind, worth) for kind, table in _UNITS.items() for unit, worth in _spelled(table).items()}
