"""Who sees each of a turn's replies."""

from unittest.mock import Mock

import pytest

from agent_core.conversation import Audience, Author, Message, ThreadId
from agent_core.runtime.replies.delivery import Delivery


@pytest.mark.parametrize("private", [Audience.PRIVATE, Audience.DIRECT])
def test_a_reply_that_began_in_the_thread_is_never_reused_for_a_private_one(private):
    message = Message("1", ThreadId("slack", "T1", "C1", "1"), Author("U1"), "hello", 0)
    delivery = Delivery(Mock(), Mock(message=message, receipt=lambda name: ((), "")))
    assert delivery.display(Audience.THREAD) is delivery.display(Audience.ASIDE)
    with pytest.raises(ValueError, match="cannot become private"):
        delivery.display(private)
