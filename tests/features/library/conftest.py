from tests.retrieval.conftest import *  # noqa: F403
