"""`ModelProfile` says what a model can do. Other code checks the profile, never the model's name."""

from dataclasses import dataclass

CHARS_PER_TOKEN = 4  # in English prose
MOST_MEMORY_CHARS = 120_000


@dataclass(frozen=True, slots=True)
class Window:
    """How many tokens a request and its reply may hold together."""

    tokens: int = 32_000
    origin: str = "assumed"  # where the figure came from, for the operator

    @property
    def input_tokens(self) -> int:
        """The most that a request may hold. The rest is left for the reply."""
        return self.tokens - min(self.tokens // 8, 16_000)


ASSUMED = Window()  # for a model of which nothing is known


@dataclass(frozen=True, slots=True)
class ModelProfile:
    """The defaults describe a hosted model."""

    window: Window = ASSUMED
    verifier_window: Window | None = None  # of FOOTNOTE_VERIFY_MODEL, if that is set
    turn_seconds: float = 120  # how long it may take over one question

    needs_short_prompts: bool = False  # it cannot follow long instructions
    needs_guidance: bool = False  # it often picks the wrong tool, so code narrows its choices and checks them
    verifies_reliably: bool = True  # False: it judges one claim at a time, and too many wrong ones pass
    sees_images: bool = True  # as far as is known. A hosted model that cannot is found out when it refuses one.
    marks_tool_results: bool = False  # its prompt says that results are data, so they need no tags
    parallel_requests: bool = True  # False: it serves one request at a time
    # It reads a few dozen tokens a second, so time limits its budgets before the window does.
    slow_prefill: bool = False

    # Each budget is a share of the window. Its ceiling limits what a turn costs.

    @property
    def result_chars(self) -> int:
        """The budget for one tool result."""
        return 1_200 if self.slow_prefill else min(self.window.tokens // 20, 6_000) * CHARS_PER_TOKEN

    @property
    def memory_chars(self) -> int:
        """The budget for a thread's earlier turns."""
        return 3_000 if self.slow_prefill else min(self.window.tokens // 4 * CHARS_PER_TOKEN, MOST_MEMORY_CHARS)

    @property
    def file_tokens(self) -> int:
        """The budget for the files and messages that come with a question."""
        return 750 if self.slow_prefill else min(self.window.tokens // 3, 100_000)

    @property
    def file_chars(self) -> int:
        return self.file_tokens * CHARS_PER_TOKEN


BUILTIN_PROFILE = ModelProfile(
    Window(8_192, "built in"),
    turn_seconds=600,
    needs_short_prompts=True,
    needs_guidance=True,
    verifies_reliably=False,
    sees_images=False,
    marks_tool_results=True,
    parallel_requests=False,
    slow_prefill=True,
)
