"""`@tool`, which turns a typed function into something that a model can call."""

import asyncio
import copy
import functools
import inspect
import logging
import re
import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from string import Formatter
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints, overload

from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from agent_core.models.protocol import ToolSpec
from agent_core.offload import threaded
from agent_core.settings import Settings
from agent_core.text.passages import shorten
from agent_core.tools.context import Context
from agent_core.tools.http import ServiceError
from agent_core.tools.outbound_guard import Privacy
from agent_core.tools.result import ToolError, ToolResult

log = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")

Local = bool | Callable[[dict[str, Any], Context], bool]

BUILT_IN_ORIGIN = "built-in"
TIMEOUT = 30
_THREADS = 16  # for each sync tool


class Tool:
    """A subclass says in `invoke` what the tool does; `run` makes that safe to hand to a model."""

    def __init__(
        self,
        spec: ToolSpec,
        origin: str,
        *,
        timeout: float = TIMEOUT,
        changes: bool = False,
        status: str = "",
        local: Local = False,
        privacy: Privacy = "private",
    ) -> None:
        self.spec = spec
        self.name = spec.name
        self.origin = origin  # `BUILT_IN_ORIGIN`, a file and line, or an MCP server
        self.timeout = timeout
        self.changes = changes  # it runs only once the asker has approved
        self.privacy = privacy  # of its results
        self.budget = 0  # the most characters in a result; 0 means the context's budget
        self._local = local
        self._status = status or f"Using {spec.name}"

    def __repr__(self) -> str:
        return f"<Tool {self.name} from {self.origin}>"

    @property
    def is_built_in(self) -> bool:
        """Whether it comes with Footnote. Its name does not tell, since a team's own tool may take a feature's."""
        return self.origin == BUILT_IN_ORIGIN

    def status(self, arguments: dict[str, Any]) -> str:
        """One line for people about a call, whose arguments are not yet checked."""
        shown = {name: shorten(" ".join(str(value).split()), 80) for name, value in arguments.items()}
        return re.sub(r" (?:for|in|of)\s*$", "", self._status.format_map(defaultdict(str, shown))).strip()

    def sends_out(self, arguments: dict[str, Any], context: Context) -> bool:
        """Whether a call may give the model's own words to an outside service."""
        return not (self._local(arguments, context) if callable(self._local) else self._local)

    async def invoke(self, arguments: dict[str, Any], context: Context) -> object:
        raise NotImplementedError

    async def run(self, arguments: dict[str, Any], context: Context) -> ToolResult:
        """Run the tool with its time-out and size cap.

        It raises nothing but cancellation: a failure becomes a result that helps the model to recover.
        """

        def redact(text: str) -> str:
            # JSON can carry half a surrogate pair, which could be neither stored nor sent.
            return context.settings.redact(text).encode(errors="replace").decode()

        deadline = asyncio.timeout(self.timeout)
        try:
            async with deadline:
                result = ToolResult.of(await self.invoke(arguments, context)).redacted(redact)
        except ToolError as error:
            _log_failure(self.name, error, context.settings)
            result = ToolResult(redact(str(error)), failed=True)
        except (Exception, SystemExit) as error:
            trouble = f"took more than {self.timeout:g} s" if deadline.expired() else f"failed ({type(error).__name__})"
            # An exception's own text may quote the question, or a key that the settings know nothing of.
            lines = (
                traceback.format_exception(error)
                if context.settings.log_text
                else traceback.format_tb(error.__traceback__)
            )
            if not context.settings.log_text:
                lines.append("FOOTNOTE_LOG_TEXT=on shows its message.")
            log.warning("%s %s\n%s", self.name, trouble, "" if deadline.expired() else redact("".join(lines)))
            advice = "It may or may not have taken effect: say so." if self.changes else "Try another way, or say so."
            result = ToolResult(f"{self.name} {trouble}. {advice}", failed=True)
        return result.capped(self.budget or context.budget)


def _log_failure(name: str, error: ToolError, settings: Settings) -> None:
    """Log a tool's failure.

    The error's text may repeat the call's arguments, so it is logged only for a `ServiceError`, whose text never does,
    or when FOOTNOTE_LOG_TEXT is on.
    """
    from_service = isinstance(error, ServiceError)
    if error.fix:
        text = f"{error} {error.fix}" if from_service or settings.log_text else error.fix
        log.warning("%s: %s", name, settings.redact(text))
    elif from_service:
        cause = settings.redact(str(error)).partition(". ")[0].rstrip(".")  # what follows is advice for the model
        log.info("%s: %s. If this goes on, run `footnote doctor`.", name, cause)


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class FunctionTool(Tool, Generic[P, R]):
    """A tool that can still be called as the function that it was."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        timeout: float,
        changes: bool,
        status: str,
        local: Local,
        privacy: Privacy,
        examples: Sequence[str],
    ) -> None:
        name, description = function.__name__, inspect.getdoc(function)
        if not description:
            raise TypeError(f"{name} needs a docstring, which tells the model when to use it")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
            raise TypeError(f"{name} needs a name of at most 64 ASCII letters, digits and underscores")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._call: Callable[..., Any] = (
            function if inspect.iscoroutinefunction(function) else threaded(_THREADS)(function)
        )
        self._contexts, fields = _parameters(function)
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        self._arguments = create_model(name, __config__=config, **fields)
        schema = self._arguments.model_json_schema(schema_generator=_Untitled)
        del schema["title"], schema["additionalProperties"]
        origin = _origin(function)
        spec = ToolSpec(name, description, schema, extension=origin != BUILT_IN_ORIGIN, examples=tuple(examples))
        super().__init__(spec, origin, timeout=timeout, changes=changes, status=status, local=local, privacy=privacy)
        self._check_status()

    def _check_status(self) -> None:
        """Fail on a malformed template, where its author sees it. A misspelt name only leaves a gap, so it warns."""
        self.status({})
        parameters = self.spec.parameters["properties"]
        for _, name, _, _ in Formatter().parse(self._status):
            if name and name not in parameters:
                log.warning(
                    "The status of %s (%s) has {%s}, which will be left blank. Name one of its parameters: %s.",
                    self.name,
                    self.origin,
                    name,
                    ", ".join(parameters) or "it has none",
                )

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    def of(self, owner: object) -> Tool:
        """Bind a tool that was made from a method to an instance. This is cheaper than making the tool again."""
        bound = copy.copy(self)
        bound._call = functools.partial(self._call, owner)
        return bound

    async def invoke(self, arguments: dict[str, Any], context: Context) -> object:
        required = self.spec.parameters.get("required", ())
        # Models send null for a parameter that they mean to leave out.
        given = {name: value for name, value in arguments.items() if value is not None or name in required}
        try:
            checked = self._arguments.model_validate(given)
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
            usage = f"{self.name}({', '.join(self.spec.parameters['properties'])})"
            raise ToolError(f"Wrong arguments. {faults}. Call it again as {usage}.") from None
        values = {field.removeprefix("p_"): value for field, value in checked}
        value = await self._call(**values, **dict.fromkeys(self._contexts, context))
        return await value if inspect.isawaitable(value) else value  # an async function under a plain decorator


def _parameters(function: Callable[..., object]) -> tuple[list[str], dict[str, Any]]:
    """The names that take the `Context`, and pydantic's fields for the rest."""
    hints, bare = get_type_hints(function, include_extras=True), get_type_hints(function)
    contexts, fields = [], {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "self" and name not in hints:
            continue
        if name not in hints or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"`{parameter}` of {function.__name__} must be a named parameter with a type")
        if bare[name] in (Context, Context | None):
            contexts.append(name)
        else:
            default = ... if parameter.default is parameter.empty else parameter.default
            # Under an alias, since pydantic keeps names such as `json` and `schema` for itself.
            fields[f"p_{name}"] = (hints[name], Field(default, alias=name))
    return contexts, fields


def _origin(function: Callable[..., object]) -> str:
    if function.__module__.startswith("agent_core."):
        return BUILT_IN_ORIGIN
    code = inspect.unwrap(function).__code__
    return f"{code.co_filename}:{code.co_firstlineno}"


@overload
def tool(function: Callable[P, R], /) -> FunctionTool[P, R]: ...
@overload
def tool(
    *,
    timeout: float = TIMEOUT,
    changes: bool = False,
    status: str = "",
    local: Local = False,
    privacy: Privacy = "private",
    examples: Sequence[str] = (),
) -> Callable[[Callable[P, R]], FunctionTool[P, R]]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    timeout: float = TIMEOUT,
    changes: bool = False,
    status: str = "",
    local: Local = False,
    privacy: Privacy = "private",
    examples: Sequence[str] = (),
) -> Any:
    """Make a tool of a typed function, sync or async, whose docstring tells the model when to use it.

    `timeout` is in seconds. A tool that `changes` something waits for the asker's approval. `status` is shown while
    it runs, and may hold arguments: "Looking up {order}". Unless it is `local`, which means that its arguments reach no
    outside service, it also waits for approval if a thread holds private text and its words may come from there.
    `privacy` says whether its results are such text: see `Privacy`. `examples` are for the built-in model: see
    `ToolSpec`.
    """
    decorate = functools.partial(
        FunctionTool, timeout=timeout, changes=changes, status=status, local=local, privacy=privacy, examples=examples
    )
    return decorate(function) if function else decorate
