"""The `convert_units` tool."""

import pytest

from agent_core.tools.builtin.units import convert_units


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (110, "m", "ft", "110 m = 360.892 ft (meter to foot)"),
        (72, "F", "°C", "= 22.2222 °C"),
        (32, "degrees Fahrenheit", "celsius", "= 0 °C"),
        ("−40", "c", "f", "= -40 °F"),
        (0, "C", "K", "= 273.15 K"),
        ("1,5", "KM", "Miles", "1.5 km = 0.932057 mi"),
        ("1,500", "lbs", "kg", "= 680.389 kg"),
        ("1/2", "cup", "ml", "US cup"),
        (8, "oz", "ml", "= 236.588 ml (US fluid ounce"),
        (8, "oz", "g", "= 226.796 g"),
        (1, "UK gallon", "litres", "= 4.54609 l"),
        (100, "sq ft", "m2", "= 9.2903 m²"),
        (60, "miles per hour", "KM/H", "= 96.5606 km/h"),
        (30, "mpg", "L/100km", "= 7.84049"),
        (1, "GB", "Mb", "= 8000 Mbit"),
        (10, "MBps", "Mbps", "= 80 Mbit/s"),
        (1, "GBps", "Mb/s", "= 8000 Mbit/s"),
        (1, "KBps", "Kbps", "= 8 kbit/s"),
        (1, "TB", "Tb", "= 8 Tbit"),
        (1, "MW", "kw", "= 1000 kW"),
        (1, "nautical miles", "km", "= 1.852 km"),
    ],
)
async def test_units_as_people_spell_them(context, value, source, target, expected):
    assert expected in (await convert_units.run({"value": value, "from_unit": source, "to_unit": target}, context)).text


@pytest.mark.parametrize(
    ("value", "source", "target", "cause"),
    [
        (1, "kg", "m", "different things"),
        (1, "USD", "EUR", "stock_quote"),
        (1, "9**9**9", "m", "not a unit"),
        (1, "", "m", "not a unit"),
        (5, "ft 10 in", "cm", "not a unit"),
        ("5 ft 10", "in", "cm", "out of place"),
        (float("inf"), "m", "ft", "finite"),
    ],
)
async def test_what_cannot_be_converted_is_refused_with_its_cause(context, value, source, target, cause):
    result = await convert_units.run({"value": value, "from_unit": source, "to_unit": target}, context)
    assert result.failed
    assert cause in result.text
