"""`Row`: a numbered row of cells."""

from typing import NamedTuple

from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK


class Row(NamedTuple):
    number: int
    cells: tuple[str, ...]

    @property
    def filled(self) -> list[int]:
        return [at for at, cell in enumerate(self.cells) if cell]

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.cells)).replace(NUMBER_MARK, "")
