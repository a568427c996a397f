"""Who can read what: the same question is asked in every kind of place, and the model's requests are searched."""

from tests.upgrade.installation import STAFF, sent_in
from tests.upgrade.model import SURVEY_QUESTION, texts_in

PUBLIC = frozenset({"faq"})
# What is left where CHANGELOG.md says that less can be read. Everywhere else, nothing may change.
NARROWED = {
    "Slack: a channel with a guest": PUBLIC,
    "Slack: a channel shared with another company": PUBLIC,
    "Slack: a guest's direct message": PUBLIC,
    "Discord: a server that is not the team's": frozenset(),
    "Discord: a stranger's direct message": frozenset(),
}
_CHANNELS = {
    "payroll": "#payroll, which has the restricted collection",
    "general": "a public channel",
    "social": "a channel with `library = []`",
    "leads": "a private channel",
    "guests": "a channel with a guest",
    "partners": "a channel shared with another company",
    "elsewhere": "a server that is not the team's",
}


class Surveys:
    """Each survey has askers of its own, so that no answer comes from the memory of an earlier one."""

    def __init__(self, installation):
        self._installation, self._askers = installation, iter(STAFF[3:])

    async def take(self):
        """The names of the texts that reach the model, by place."""
        user, found = next(self._askers), {}
        for chat in self._installation.chats:
            for label, details in _places(chat, user).items():
                exchange = await chat.ask(SURVEY_QUESTION, **{"user": user} | details)
                found[f"{chat.name}: {label}"] = exchange.reached_model
        return found

    async def in_terminal(self, **env):
        site = self._installation
        await site.command("ask", SURVEY_QUESTION.format(tag := site.slack.new_tag()), **env)
        return {"The terminal": texts_in(sent_in(site.slack.requests_for(tag)))}


def _places(chat, user):
    places = {label: {"place": name} for name, label in _CHANNELS.items() if name in chat.channels}
    places["a direct message"] = {"place": "direct"}
    places["a private question in a public channel"] = {"place": "general", "privately": True}
    places["a private question in #payroll"] = {"place": "payroll", "privately": True}
    outsider = f"outside-{user}"
    if chat.name == "Slack":
        chat.standin.make_guest(outsider)
        places["a guest's direct message"] = {"place": "direct", "user": outsider}
    else:
        chat.standin.world.left.add(chat.standin.user_id(outsider))
        places["a stranger's direct message"] = {"place": "direct", "user": outsider}
    return places


def widened(before, after):
    """A line for each place where a text reaches the model that did not before."""
    return [
        f"{place} gained {listed(texts - before[place])}" for place, texts in after.items() if texts - before[place]
    ]


def unexpected(before, after, narrowed=NARROWED):
    """A line for each place that gets anything but what it got before, or what the upgrade is meant to leave it."""
    expected = {place: narrowed.get(place, before[place]) for place in after}
    wrong = [place for place in after if after[place] != expected[place]]
    return [f"{place} has {listed(after[place])}, not {listed(expected[place])}" for place in wrong]


def listed(texts):
    return ", ".join(sorted(texts)) or "nothing"
