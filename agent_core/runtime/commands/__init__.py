"""The chat commands that belong to no feature. `runtime/core.py` lists them."""
