"""Looking up a model's price, and reading the prices and limits that the operator types."""

import genai_prices
import pytest

from agent_core.conversation import Usage
from agent_core.models.prices import Prices
from agent_core.models.usage import read_usage
from agent_core.settings import Settings, SetupError, load_settings

COUNTS = {"prompt_tokens": 1_000, "completion_tokens": 500}


def cost(report, **settings):
    prices = Prices(Settings(openai_api_key="sk-test", **settings))
    return prices.cost_of(prices.all[0].model, read_usage(COUNTS | report, "prompt_tokens", "completion_tokens"))


def test_a_listed_model_is_priced_with_its_cached_and_reasoning_tokens():
    details = {"prompt_tokens_details": {"cached_tokens": 400}, "completion_tokens_details": {"reasoning_tokens": 300}}
    assert cost({}, openai_model="gpt-4o") == pytest.approx((1_000 * 2.5 + 500 * 10) / 1e6)
    assert cost(details, openai_model="gpt-4o") == pytest.approx((600 * 2.5 + 400 * 1.25 + 500 * 10) / 1e6)


def test_thinking_that_only_the_total_shows_is_paid_for():
    listed = genai_prices.calc_price(genai_prices.Usage(input_tokens=1_000, output_tokens=900), "gemini-2.5-flash")
    google = {"openai_base_url": "https://generativelanguage.googleapis.com/v1beta/openai"}
    assert cost({"total_tokens": 1_900}, openai_model="gemini-2.5-flash", **google) == pytest.approx(
        float(listed.total_price)
    )


GEMINI = "https://generativelanguage.googleapis.com/v1beta/openai"
VERTEX = "https://us-central1-aiplatform.googleapis.com/v1/projects/p/locations/us-central1/endpoints/openapi"
LOCAL = "http://localhost:11434/v1"


@pytest.mark.parametrize("address", [LOCAL, "http://ollama:11434/v1", "https://gpu.example.com/v1"])
@pytest.mark.parametrize(
    "model",
    [
        "deepseek-r1:8b",
        "deepseek-r1",
        "DeepSeek-V3.2",
        "gpt-oss-20b",
        "openai/gpt-oss-120b",
        "mistral-nemo",
        "gpt-4o:8b",
    ],
)
def test_a_model_that_anyone_can_run_has_no_list_price_on_an_unknown_server(address, model):
    assert cost({}, openai_base_url=address, openai_model=model) is None


@pytest.mark.parametrize(
    ("address", "model", "listed_as"),
    [
        (GEMINI, "models/gemini-2.5-flash", "gemini-2.5-flash"),
        (VERTEX, "google/gemini-2.5-flash", "gemini-2.5-flash"),
        (LOCAL, "models/gemini-2.5-flash", "gemini-2.5-flash"),
        (LOCAL, "openai/gpt-4o", "gpt-4o"),
        (LOCAL, "Anthropic/Claude-Sonnet-4-5", "claude-sonnet-4-5"),
        (LOCAL, "mistral/mistral-large-latest", "mistral-large-latest"),
        ("https://api.mistral.ai/v1", "mistral-nemo", "mistral-nemo"),
    ],
)
def test_a_makers_model_has_its_price_behind_a_prefix_or_a_gateway(address, model, listed_as):
    listed = genai_prices.calc_price(genai_prices.Usage(input_tokens=1_000, output_tokens=500), listed_as)
    assert cost({}, openai_base_url=address, openai_model=model) == pytest.approx(float(listed.total_price))


def test_a_seller_whose_names_have_a_prefix_keeps_its_own_price():
    groq = Settings(openai_base_url="https://api.groq.com/openai/v1", openai_model="openai/gpt-oss-20b")
    assert Prices(groq).all[0].origin.startswith("Groq's list price")


@pytest.mark.parametrize(
    ("report", "settings", "dollars"),
    [
        ({}, {}, None),
        ({"cost": 0.25}, {}, 0.25),
        ({"cost": -1}, {}, None),
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, {}, 0.21),
        ({"cost": 0.25}, {"model_price": "1/2"}, 0.002),
        ({}, {"model_price": "0/0"}, 0),
    ],
)
def test_the_operators_price_goes_first_then_the_providers_and_an_unknown_one_is_not_free(report, settings, dollars):
    assert cost(report, openai_model="our-own", **settings) == pytest.approx(dollars)


def test_a_sum_with_an_unpriced_part_is_unpriced():
    assert [(Usage() + Usage(1, cost=2) + Usage(1, cost=each)).cost for each in (3, None)] == [5, None]


@pytest.mark.parametrize("typed", ["0.50/1.50", "$0.50 / $1.50", "0,50/1,50", "0.5, 1.5", "0.5 1.5"])
def test_a_price_is_read_as_people_type_it(monkeypatch, typed):
    monkeypatch.setenv("FOOTNOTE_MODEL_PRICE", typed)
    assert load_settings().model_price == (0.5, 1.5)


@pytest.mark.parametrize(("typed", "dollars"), [("$1,200", 1200), ("12,50", 12.5), ("5 USD", 5), ("0,001", 0.001)])
def test_so_is_the_cap(monkeypatch, typed, dollars):
    monkeypatch.setenv("FOOTNOTE_DAILY_SPEND", typed)
    assert load_settings().daily_spend == dollars


@pytest.mark.parametrize(("name", "typed"), [("MODEL_PRICE", "3"), ("DAILY_SPEND", "€5"), ("DAILY_SPEND", "-1")])
def test_what_is_no_amount_of_dollars_stops_the_start_by_name(monkeypatch, name, typed):
    monkeypatch.setenv(f"FOOTNOTE_{name}", typed)
    with pytest.raises(SetupError, match=f"FOOTNOTE_{name}"):
        load_settings()
