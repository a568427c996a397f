"""What the feedback feature adds to Footnote."""

from agent_core.agent import Material
from agent_core.conversation import Button, Reaction
from agent_core.features.feedback import learning, ratings
from agent_core.features.feedback.command import FEEDBACK
from agent_core.features.feedback.remarks import may_be_rating
from agent_core.runtime.command_parser import CommandSpec
from agent_core.runtime.context import TurnContext
from agent_core.runtime.events import FeatureEvent, MessageRevised
from agent_core.runtime.feature import Feature
from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy


class FeedbackFeature(Feature):
    commands = (
        FEEDBACK,
        CommandSpec("rate", "", buttons=dict.fromkeys(("good", "bad", "retry"), ratings.press)),
        CommandSpec(
            "keep", "keep(?: it| that)?(?: ([0-9a-f]{12}))?", learning.keep, askable=False,
            buttons={"keep": learning.press_keep},
        ),
    )  # fmt: skip
    kinds = (learning.OFFERS, ratings.RATED)

    async def on_event(self, event: FeatureEvent) -> None:
        match event:
            case Reaction():
                await ratings.rate_by_reaction(self.services, event)
            case MessageRevised(message, answer):
                await ratings.update_comment(self.services.records, message, answer)

    def turn_policy(self, turn: Turn) -> TurnPolicy:
        return FeedbackPolicy(turn)


class FeedbackPolicy(TurnPolicy):
    """Treats a message as possible feedback on the answer before it, and puts rating buttons on the new answer."""

    async def prepare(self, context: TurnContext) -> None:
        context.is_acknowledgement = bool(context.previous_answer) and may_be_rating(context.message.text)
        if context.is_complaint and (rated := await find_answer(self.turn.records, context.previous_answer)):
            label = "The asker has just rated this answer as bad, and was asked what was wrong"
            text = f"Q: {rated.message.text[:500]}\nA: {rated.answer.text[:1000]}"
            context.add_material(Material(label, text, rated.message.author.id))
            context.outbound.restricted |= rated.restricted

    async def on_addressed(self, context: TurnContext) -> None:
        message, about = context.message, context.previous_answer
        if context.feedback_noted:
            return
        if learning.needs_judging(message, after_answer=bool(about), complaining=context.is_complaint):
            self.turn.start_side_task(learning.learn_from(self.turn, message, about))

    async def finish(self, context: TurnContext, outcome: Outcome) -> Outcome:
        turn = context.message.turn
        return outcome.with_buttons(Button("good", "👍", turn), Button("bad", "👎", turn))
