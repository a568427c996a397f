"""What an operator can watch: the turn that a log line belongs to, and the metrics."""

from contextvars import ContextVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

turn_id: ContextVar[str] = ContextVar("turn_id", default="")


class Metrics:
    """The Prometheus metrics. No label's value comes from a person, a page or the model."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.turns = Counter("footnote_turns", "Turns ended", ["platform", "outcome"], registry=registry)
        self.refusals = Counter("footnote_refusals", "Messages refused", ["reason"], registry=registry)
        self.tool_calls = Counter("footnote_tool_calls", "Tool calls", ["tool", "outcome"], registry=registry)
        self.tokens = Counter("footnote_tokens", "Model tokens", registry=registry)
        self.cost = Counter("footnote_cost_dollars", "US dollars for the priced model calls", registry=registry)
        self.ratings = Counter("footnote_ratings", "Ratings given", ["rating"], registry=registry)
        self.running = Gauge("footnote_running_turns", "Turns that this worker is running", registry=registry)
        self.waiting = Gauge("footnote_inbox_messages", "Messages in the inbox, taken or not", registry=registry)
        self.seconds = Histogram(
            "footnote_turn_seconds",
            "From taking a turn to its end",
            buckets=(0.5, 1, 2, 5, 10, 20, 40, 80, 160, 320),
            registry=registry,
        )
