"""Merging keyword scores and vector scores."""

from agent_core.retrieval.ranking import _combined


def test_a_documents_best_passage_alone_gains_from_its_others():
    pairs = {1: (1.0, 0.0), 2: (0.0, 0.75), 3: (0.625, 0.625)}
    assert _combined(pairs, [[1, 2], [3]]) == {1: 1.375, 2: 0.75, 3: 1.25}
