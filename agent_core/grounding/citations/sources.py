"""`Sources`: gives each source of a turn the number by which the model cites it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from agent_core.conversation import Source

CALCULATORS = ("calculate", "convert_units")  # the built-in tools whose plain results can be cited


class Sources(Mapping[int, Source]):
    """Every source that a turn may cite, by number, with all the text that the model has seen of it."""

    def __init__(self, earlier: Iterable[Source] = (), numbers_taken: int = 0) -> None:
        self._by_number: dict[int, Source] = {}
        self._numbers: dict[str, int] = {}
        self._added: set[int] = set()
        self._highest = numbers_taken
        for source in earlier:
            self._keep(source)

    def add(self, source: Source) -> Source:
        """Record a source, and return it with its number.

        The returned source holds only the text that was passed in, so that the model is not shown earlier text again.
        """
        known = None if source.is_result else self._numbers.get(_identity(source))
        return self.restore(replace(source, number=known or self._highest + 1))

    def restore(self, source: Source) -> Source:
        """Record a source that was given its number earlier in this turn."""
        self._keep(source)
        self._added.add(source.number)
        return source

    @property
    def consulted(self) -> tuple[Source, ...]:
        """The sources that a tool returned in this turn."""
        return tuple(self[number] for number in sorted(self._added))

    def _keep(self, source: Source) -> None:
        before = self._by_number.get(source.number)
        if before and _identity(before) == _identity(source):
            text = before.text if source.text in before.text else f"{before.text}\n{source.text}".strip()
            title = source.title if before.team and not before.text else before.title
            credit, context = before.credit or source.credit, source.context or before.context
            source = replace(before, title=title, text=text, credit=credit, context=context)
        elif before:
            self._numbers.pop(_identity(before), None)
        self._by_number[source.number] = source
        self._numbers[_identity(source)] = source.number
        self._highest = max(self._highest, source.number)

    def __getitem__(self, number: int) -> Source:
        return self._by_number[number]

    def __iter__(self) -> Iterator[int]:
        return iter(self._by_number)

    def __len__(self) -> int:
        return len(self._by_number)


def _identity(source: Source) -> str:
    if source.is_result:  # each call's result is a source of its own
        return f"{source.title} {source.number}"
    return source.url or source.title  # a team's own tool may cite a record that has no address
