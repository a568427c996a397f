"""Writes a sheet's rows as lines of text, with markers for whatever is hidden, crossed out, merged or commented on."""

import heapq
from collections.abc import Container, Iterator, Sequence
from operator import itemgetter

from agent_core.documents.readers import markers
from agent_core.documents.readers.chunking import format_row
from agent_core.documents.readers.workbooks.marks import Merge
from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK, Sheet, is_number
from agent_core.text.passages import shorten

Line = tuple[int, str]  # the number of a row, and text that stands in it

_LONGEST_COPY = 40  # characters of a merged cell that are repeated in the other cells that it covers
_MOST_IN_HEADER = 150  # characters of comments


class SheetLines:
    """`headers` are the rows that passages repeat. Their long comments get lines of their own, to keep them short."""

    def __init__(self, sheet: Sheet, headers: Container[int]) -> None:
        self._sheet, self._marks, self._headers = sheet, sheet.placed_marks(), headers
        self._places = [at for at, column in enumerate(sheet.columns()) if column is not None]
        self._hidden_rows = set(self._marks.hidden_rows)
        self._marked_rows = {row for row, _ in (*self._marks.struck, *self._marks.links, *self._marks.comments)}

    def within(self, columns: range) -> Iterator[Line]:
        """Yield the lines of these columns. Text boxes and the like go with the first columns, after their row."""
        places = [at for at in self._places if at in columns]
        objects = [(row, _joined([marker])) for row, marker in self._marks.objects if not columns.start]
        return heapq.merge(self._rows(places), objects, key=itemgetter(0))

    def _rows(self, places: Sequence[int]) -> Iterator[Line]:
        waiting = self._marks.merges[::-1]
        merged: list[tuple[Merge, str]] = []  # the merges that reach this row, each with the text to repeat
        for number, cells in enumerate(self._sheet.rows(), 1):
            if not cells:
                continue
            while waiting and waiting[-1].top <= number:
                merge = waiting.pop()
                is_title = merge.top == merge.bottom and cells.count("") == len(cells) - 1
                if merge.top == number and cells[merge.left] and not is_title:
                    merged.append((merge, self._copy(merge, cells[merge.left])))
            if merged := [each for each in merged if number <= each[0].bottom]:
                for merge, copy in merged:
                    cells[merge.left : merge.right + 1] = [c or copy for c in cells[merge.left : merge.right + 1]]
            if number in self._marked_rows or self._marks.hidden_columns:
                yield from self._marked_lines(number, cells, places)
            elif text := _joined([cells[at] for at in places]):
                yield number, markers.hidden(text) if number in self._hidden_rows else text

    def _copy(self, merge: Merge, text: str) -> str:
        """A short label is repeated as it is. An amount is marked, so that it is not added twice."""
        is_plain = len(text) <= _LONGEST_COPY and (merge.top in self._headers or not is_number(text))
        text = shorten(text.removeprefix(NUMBER_MARK), _LONGEST_COPY)
        text = markers.struck(text) if (merge.top, merge.left) in self._marks.struck else text
        return text if is_plain else markers.labelled("same merged cell", text)

    def _marked_lines(self, number: int, cells: Sequence[str], places: Sequence[int]) -> Iterator[Line]:
        marks, texts, apart = self._marks, [], []
        is_struck = all((number, at) in marks.struck for at in places if cells[at])
        comments = "".join(marks.comments.get((number, at), "") for at in places)
        for at in places:
            text = value = cells[at].removeprefix(NUMBER_MARK)
            if link := marks.links.get((number, at)):
                text = markers.link(text, link)
            if (number, at) in marks.struck and (comments or not is_struck):
                text = markers.struck(text)
            if comment := marks.comments.get((number, at)):
                if number in self._headers and len(comments) > _MOST_IN_HEADER:
                    apart.append(_joined([f"{value} {comment}"]))
                else:
                    text += f" {comment}"
            texts.append(markers.hidden(text) if at in marks.hidden_columns else text)
        if line := _joined(texts):
            line = markers.struck(line) if is_struck and not comments else line
            yield number, markers.hidden(line) if number in self._hidden_rows else line
        yield from ((number, comment) for comment in apart)


def _joined(cells: Sequence[str]) -> str:
    return format_row(cell.removeprefix(NUMBER_MARK) for cell in cells)
