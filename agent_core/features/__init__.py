"""One folder for each feature. Its `feature.py` says all that it adds, and `agent_core/wiring.py` loads it."""
