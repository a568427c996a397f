from agent_core.wiring import load_features


def undeclared(keys):
    """The keys that do not belong to exactly one stored kind."""
    kinds = load_features().kinds
    return [key for key in keys if sum(kind.parts_of(key) is not None for kind in kinds) != 1]
