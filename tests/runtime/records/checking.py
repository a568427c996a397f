from agent_core.runtime.records.catalogue import KINDS


def undeclared(keys):
    """The keys that do not belong to exactly one stored kind."""
    return [key for key in keys if sum(kind.parts_of(key) is not None for kind in KINDS) != 1]
