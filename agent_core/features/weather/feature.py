"""What the weather feature adds to Footnote."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from agent_core.features.weather.comfort import SCALES, Comfort, describe_threshold
from agent_core.features.weather.preferences import ADVICE, SET, THRESHOLDS, Advice, learn_comfort, preferences_in
from agent_core.features.weather.tool import Weather
from agent_core.runtime.context import TurnContext
from agent_core.runtime.feature import Feature
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.records.profiles import Profile
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy
from agent_core.settings import Settings
from agent_core.text.markdown import literal
from agent_core.tools import Tool


class WeatherFeature(Feature):
    commands = (SET, THRESHOLDS)
    kinds = (ADVICE,)

    @classmethod
    @asynccontextmanager
    async def open_tools(cls, settings: Settings) -> AsyncIterator[Sequence[Tool]]:
        yield [Weather().as_tool()]

    def turn_policy(self, turn: Turn) -> TurnPolicy:
        return WeatherPolicy(turn)

    def preferences(self, profile: Profile) -> Mapping[str, str]:
        chosen = preferences_in(profile)
        thresholds = ", ".join(describe_threshold(chosen.comfort, name, chosen.units) for name in SCALES)
        return {"Home": literal(chosen.home) or "not set", "Units": chosen.units, "Weather": thresholds}


class WeatherPolicy(TurnPolicy):
    """Gives the tool the asker's preferences, and moves their thresholds when they say how the weather felt."""

    _weather: Weather  # set by `prepare`
    _noted = ""

    async def prepare(self, context: TurnContext) -> None:
        preferences = preferences_in(context.profile)
        self._weather = Weather(preferences, reported=[])
        context.personal |= preferences.comfort != Comfort()
        context.outbound.public.append(preferences.home)

    async def tools(self, context: TurnContext) -> Sequence[Tool]:
        return [self._weather.as_tool()]

    async def on_addressed(self, context: TurnContext) -> None:
        if context.message.kind.is_scheduled:  # a briefing's topic says nothing of how anyone felt
            return
        self._noted = await learn_comfort(self.turn.records, context.message, self._weather.preferences)
        context.feedback_noted |= bool(self._noted)

    async def finish(self, context: TurnContext, outcome: Outcome) -> Outcome:
        records, message = self.turn.records, context.message
        if self._weather.reported and not await was_erased_since(records, message):
            threads = tuple(thread.key for thread in (message.thread, message.offshoot) if thread)
            await records.of(ADVICE, message.person).put({"text": Advice(threads, self._weather.reported[0])})
        return outcome.with_note(self._noted) if self._noted else outcome
