"""Which uncited follow-ups go to the verifier."""

import pytest

from agent_core.grounding.follow_ups import returns_to_sources

SUBJECT = ["Can I get a refund?", "Refunds are given within 30 days [1].", "Returns policy"]
PASSAGES = ["Refunds are given within 30 days of purchase. Shipping costs 5 euros."]


@pytest.mark.parametrize(
    ("question", "answer", "is_checked"),
    [
        ("how long again?", "Refunds are given within 90 days.", True),
        ("how long again?", "It is 90.", True),
        ("so a refund is possible in May?", "Yes.", True),
        ("and delivery?", "Shipping is free.", True),
        ("that's wrong", "Sorry, you're right: refunds take three months.", True),
        ("thanks", "You're welcome! Remember that refunds need a receipt.", True),
        ("in German?", "Erstattungen gibt es innerhalb von 30 Tagen.", True),
        ("thanks for explaining refunds", "You're welcome!", False),
        ("thanks", "Glad I could help. If you have any other questions about refunds, feel free to ask.", False),
        ("gracias", "¡De nada!", False),
        ("and the other refund?", "Which refund do you mean?", False),
        ("who approves a refund?", "I could not find who approves refunds.", False),
        ("write a line about rain", "Rain taps softly on the tin roof.", False),
    ],
)
def test_only_a_statement_on_the_earlier_subject_is_checked(question, answer, is_checked):
    assert returns_to_sources(question, answer, SUBJECT, PASSAGES) is is_checked
