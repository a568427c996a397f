"""Log records without anything that people, documents or the model wrote, for when FOOTNOTE_LOG_TEXT is off.

Footnote's own log calls are written to hold no such text. Exceptions and other people's log calls are not, so of those
only what is code is kept: types, tracebacks and the fixed words of a message.
"""

import copy
import linecache
import logging
import os
import re
import textwrap
import traceback

from agent_core.conversation import NotStored, PlatformError
from agent_core.models.protocol import ModelError
from agent_core.offload import Overrun
from agent_core.settings import SetupError
from agent_core.store.protocols import StoreError

WITHHELD = "[text withheld: FOOTNOTE_LOG_TEXT is off]"

# Their messages are written for the operator, and quote nobody.
_SAFE_ERRORS = (SetupError, StoreError, NotStored, PlatformError, ModelError, Overrun)
_OUR_LOGGER = re.compile(r"(agent_core|bots)\.(?!slack\.sdk)")  # Slack's libraries write to bots.slack.sdk
_QUERY = re.compile(r"(\w://[^\s?]*\?)\S*[^\s.,;)]")
_WARNING_PLACE = re.compile(r".*?:\d+: \w+:")


def without_text(record: logging.LogRecord) -> logging.LogRecord:
    """Return a redacted copy of a log record. The original is unchanged, since other handlers may get it too."""
    message = _our_message(record) if _OUR_LOGGER.match(record.name) else _library_message(record)
    if record.exc_info and (error := record.exc_info[1]):
        message += "\n" + _traceback(error, set())
    safe = copy.copy(record)
    safe.msg, safe.args = _QUERY.sub(r"\1[query]", message), None
    safe.exc_info = safe.exc_text = None
    return safe


def _our_message(record: logging.LogRecord) -> str:
    def described(value: object) -> object:
        return _describe(value) if isinstance(value, BaseException) and not isinstance(value, _SAFE_ERRORS) else value

    template = str(described(record.msg))
    arguments = tuple(map(described, record.args)) if isinstance(record.args, tuple) else record.args
    return template % arguments if arguments else template


def _library_message(record: logging.LogRecord) -> str:
    """Describe another library's log record by where it was logged.

    Its message template is included only if it appears literally in that source file, and so was not built from data.
    """
    if record.name == "py.warnings" and (place := _WARNING_PLACE.match(record.getMessage())):
        return f"{place[0]} {WITHHELD}"
    where, source = f"{record.pathname}:{record.lineno}:", "".join(linecache.getlines(record.pathname))
    if isinstance(record.msg, str) and (f'"{record.msg}"' in source or f"'{record.msg}'" in source):
        return f"{where} {record.msg} {WITHHELD}" if record.args else f"{where} {record.msg}"
    return f"{where} {WITHHELD}"


def _traceback(error: BaseException, seen: set[int]) -> str:
    """Format an exception as Python does, with its causes first and a group's members last, but redacted."""
    seen.add(id(error))
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    text = f"{_traceback(cause, seen)}\nThat led to this:\n" if cause and id(cause) not in seen else ""
    if frames := traceback.format_tb(error.__traceback__):
        text += "Traceback (most recent call last):\n" + "".join(frames)
    text += _describe(error)
    for member in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
        text += "\n" + textwrap.indent(_traceback(member, seen), "  | ")
    return text


def _describe(error: BaseException) -> str:
    kind = type(error).__name__
    if isinstance(error, _SAFE_ERRORS):
        return f"{kind}: {error}"
    # OpenSSL's errors are an OSError too, but their numbers are not the system's.
    if isinstance(error, OSError) and type(error).__module__ == "builtins" and isinstance(error.errno, int):
        return f"{kind}: {os.strerror(error.errno)}"
    if isinstance(error, ImportError) and error.name:
        return f"{kind}: cannot import {error.name}"
    return f"{kind}: {WITHHELD}" if error.args else kind
