"""Takes a message from its arrival to its reply, exactly once. It imports no feature: see `feature.py`."""
