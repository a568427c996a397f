import pytest

from agent_core.features.weather.comfort import Comfort, Conditions, feelings_in, nudge, read_amount
from tests.benchmarks.comfort import fitting_shares


@pytest.mark.parametrize(
    ("text", "feelings"),
    [
        ("I was freezing", {"cold": True}),
        ("Ugh, I was absolutely FREEZING out there!", {"cold": True}),
        ("that wasn’t windy at all", {"windy": False}),
        ("it was not that hot", {"hot": False}),
        ("I didn't feel cold", {"cold": False}),
        ("too warm for a coat", {"hot": True}),
        ("I was cold and it was really windy", {"cold": True, "windy": True}),
        ("Will it be cold tomorrow?", {}),
        ("is it windy", {}),
        ("cold war summary", {}),
        ("hot in Madrid", {}),
        ("cold", {}),
        ("It's cold in Oslo, what should I wear?", {}),
        ("Bob was freezing", {}),
    ],
)
def test_feelings_are_read_from_remarks_only(text, feelings):
    assert feelings_in(text) == feelings


@pytest.mark.parametrize(
    ("name", "felt", "conditions", "expected"),
    [
        ("cold", True, Conditions(temperature=16), 17),
        ("cold", True, Conditions(temperature=27), 18),
        ("cold", True, Conditions(temperature=5), 15),
        ("hot", False, Conditions(temperature=29), 30),
        ("windy", False, Conditions(wind=32), 34),
        ("windy", True, Conditions(temperature=5), 30),
    ],
)
def test_one_threshold_moves_toward_the_conditions_in_a_bounded_step(name, felt, conditions, expected):
    assert nudge(Comfort(), name, felt, conditions) == Comfort(**{name: expected})


def test_cold_never_overtakes_hot():
    assert nudge(Comfort(cold=25), "cold", True, Conditions(temperature=40)).cold == 26


@pytest.mark.parametrize(
    ("name", "text", "units", "value"),
    [
        ("cold", "below 10,5 °C", "imperial", 10.5),
        ("cold", "50", "imperial", 10),
        ("cold", "−5", "metric", -5),
        ("windy", "10 m/s", "metric", 36),
        ("cloudy", "80%", "metric", 80),
        ("cold", "10 mph", "metric", None),
    ],
)
def test_amounts_are_read_in_their_own_units_or_the_persons(name, text, units, value):
    assert read_amount(name, text, units) == value


def test_advice_fits_simulated_people_nine_times_in_ten_after_ten_remarks():
    shares = fitting_shares(seed=1, rounds=10)
    assert shares[0] < 0.75 and shares[10] >= 0.9
