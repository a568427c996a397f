"""`ModelProfile` says what a model can do. Other code checks the profile, never the model's name."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ModelProfile:
    """The defaults describe a hosted model."""

    # How much it is given, in characters.
    result_chars: int = 6_000  # of one tool result
    memory_chars: int = 40_000  # of a thread's earlier turns
    file_chars: int = 40_000  # of the files and messages that come with a question
    turn_seconds: float = 120  # how long it may take over one question

    needs_short_prompts: bool = False  # it cannot follow long instructions
    needs_guidance: bool = False  # it often picks the wrong tool, so code narrows its choices and checks them
    verifies_reliably: bool = True  # False: it judges one claim at a time, and too many wrong ones pass
    marks_tool_results: bool = False  # its chat template says that results are data, so they need no tags
    parallel_requests: bool = True  # False: it serves one request at a time
    slow_prefill: bool = False  # reading a prompt that it has not cached takes minutes


BUILTIN_PROFILE = ModelProfile(
    result_chars=1_200,
    memory_chars=3_000,
    file_chars=3_000,
    turn_seconds=600,
    needs_short_prompts=True,
    needs_guidance=True,
    verifies_reliably=False,
    marks_tool_results=True,
    parallel_requests=False,
    slow_prefill=True,
)
