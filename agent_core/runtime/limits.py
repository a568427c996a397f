"""The allow-lists, the rate limit and the daily caps, and the refusal that each gives."""

import logging
import time
from dataclasses import dataclass

from agent_core.conversation import Message
from agent_core.runtime.admin_alerts import alert_admins
from agent_core.runtime.records.counters import MONEY, RATE, TOKENS, Balance
from agent_core.runtime.records.idempotency import REFUSED
from agent_core.runtime.services import TERMINAL, Services, blocking_allow_list
from agent_core.runtime.statistics.costs import NANO, dollars, in_nano
from agent_core.runtime.statistics.tally import day_of
from agent_core.settings import Settings
from agent_core.text.plurals import counted

log = logging.getLogger(__name__)

LONGEST_QUESTION = 40_000


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str  # a word for the metrics
    sentence: str
    occasion: str  # a key: each person is told the sentence only once for each occasion
    cause: str = ""  # for the operator's log, where it also appears once for each occasion


@dataclass(frozen=True, slots=True)
class Cap:
    """A limit on a day's spend."""

    setting: str
    limit: int  # 0 means no limit, though the spend is still counted
    counter: str
    whose: str

    def refusal(self, balance: Balance) -> Refusal | None:
        if not self.limit or balance.spent + balance.reserved < self.limit:
            return None
        if self.counter == MONEY:
            what, cause = "budget", f"{self.setting} ({dollars(self.limit / NANO)}) is {{}}."
        else:
            what, cause = "allowance of model tokens", f"{self.setting} ({self.limit:,}) is {{}} for {self.counter}."
        allowance, today = f"Sorry, {self.whose} daily {what}", day_of(time.time())
        cause += " Raise it, or wait for midnight UTC."
        if balance.spent < self.limit:
            sentence = f"{allowance} is nearly used up, so please try again in a few minutes."
            return Refusal("reserved", sentence, today, cause.format("nearly reached"))
        sentence = f"{allowance} is used up; it starts again at midnight UTC."
        return Refusal("spend" if self.counter == MONEY else "tokens", sentence, today, cause.format("reached"))


def caps_on(settings: Settings, message: Message) -> tuple[Cap, ...]:
    return (
        Cap("FOOTNOTE_DAILY_SPEND", in_nano(settings.daily_spend), MONEY, "my"),
        Cap("FOOTNOTE_DAILY_TOKENS", settings.daily_tokens, "all", "my"),
        Cap("FOOTNOTE_DAILY_TOKENS_PER_PERSON", settings.daily_tokens_per_person, message.account, "your"),
    )


async def refusal_of(services: Services, message: Message, *, costs_tokens: bool) -> Refusal | None:
    if refusal := allow_list_refusal(services, message):
        return refusal
    if len(message.text) + len(message.quoted) > LONGEST_QUESTION:
        sentence = f"Sorry, that is over my limit of {LONGEST_QUESTION:,} characters, so please send a shorter part."
        return Refusal("too_long", sentence, message.turn)
    return await rate_limit_refusal(services, message) or (
        await daily_cap_refusal(services, message) if costs_tokens else None
    )


def is_open_to_all(services: Services, message: Message) -> bool:
    """Whether it is a command that anyone may give, such as `forget me`."""
    return bool((command := services.parse_command(message)) and command.spec.open_to_all)


def allow_list_refusal(services: Services, message: Message) -> Refusal | None:
    if not (setting := blocking_allow_list(services.settings, message)) or is_open_to_all(services, message):
        return None
    sentence = "Sorry, I am not set up to answer you here; whoever runs Footnote can change that."
    cause = f"{setting} keeps out {message.person} in {message.thread.channel}."
    return Refusal("not_allowed", sentence, f"{message.thread.channel} {day_of(time.time())}", cause)


def inbox_full() -> Refusal:
    sentence = "Sorry, too many questions are waiting, so please ask again in a few minutes."
    cause = "The inbox is full for a thread, a person or all. If it is for all, raise FOOTNOTE_CONCURRENCY."
    return Refusal("inbox_full", sentence, str(time.time() // 300), cause)


async def rate_limit_refusal(services: Services, message: Message) -> Refusal | None:
    """Return a refusal if the author has sent too many messages in a minute.

    A message counts in the minute in which it was sent, so that catching up on a backlog does not look like a burst.
    """
    limit = services.settings.questions_per_minute
    if not limit or message.thread.platform == TERMINAL:
        return None
    minute = int(message.sent_at // 60)
    if await services.records.of(RATE, minute).add(message.person, 1) <= limit:
        return None
    sentence = f"Sorry, I take {counted(limit, 'message')} a minute from each person, so please wait."
    cause = f"FOOTNOTE_QUESTIONS_PER_MINUTE ({limit}) is reached for {message.person}."
    return Refusal("rate", sentence, str(minute), cause)


async def daily_cap_refusal(services: Services, message: Message) -> Refusal | None:
    """An early check, so that a question need not wait to be refused. `usage.MeteredModel` enforces the caps."""
    record = services.records.of(TOKENS, day_of(time.time()))
    for cap in caps_on(services.settings, message):
        if cap.limit and (refusal := cap.refusal(Balance(spent := await record.get(cap.counter) or 0, 0))):
            await report(services, refusal)
            if cap.counter == MONEY:  # the process that reached the cap may not have been able to tell the admins
                alert_admins(services, spent)
            return refusal
    return None


async def report(services: Services, refusal: Refusal) -> None:
    """Log the cause of a refusal for the operator, once across all workers."""
    if refusal.cause and await services.records.of(REFUSED, f"log:{refusal.occasion}").claim(refusal.cause, ""):
        log.warning("%s", refusal.cause)


async def should_notify(services: Services, message: Message, refusal: Refusal) -> bool:
    """Count and log a refusal, and return whether to show it.

    A person sees it once for each occasion, except in the terminal, where it is always shown.
    """
    services.metrics.refusals.labels(refusal.reason).inc()
    await report(services, refusal)
    told = services.records.of(REFUSED, f"{message.person}:{refusal.reason} {refusal.occasion}")
    return message.thread.platform == TERMINAL or await told.claim("said", "")
