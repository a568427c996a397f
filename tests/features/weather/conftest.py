from tests.tools.conftest import configured, context, recording, world  # noqa: F401
