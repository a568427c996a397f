"""Splitting Markdown into parts that each fit a message and each read well alone."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, pairwise

from wcwidth import iter_graphemes

from agent_core.grounding.citations.prose import pieces_of
from bots.markdown.blocks import Block, blocks
from bots.markdown.plain import Measure

_LINK = r"!?\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]\((?:[^()]|\([^()]*+\))*+\)|<?https?://\S++"
_UNBROKEN = re.compile(rf"((?:{_LINK}|\*\*[^*\[]{{1,100}}\*\*) *+)")
_WORD = re.compile(r"\S++\s*+|\s++")

_GAP = "\u200b"

_Cut = Callable[[str, int], Iterable[str]]  # cuts a line into pieces of at most a given size


def split(text: str, limit: int, measure: Measure = len, most_blocks: int | None = None) -> list[str]:
    """Parts of at most `limit` in size and `most_blocks` paragraphs, headings, lists, tables and code blocks.

    A cut falls between blocks if it can, or else between lines, words or characters. Code is closed and reopened
    around a cut, and a table's header is repeated. Blank text has no parts.
    """
    if measure(text) <= limit and (most_blocks is None or text.count("\n") < most_blocks):
        parts = [text]
    else:
        parts = _Splitter(limit, measure).parts(text, most_blocks or len(text))
    return [part.lstrip("\n").rstrip() for part in parts if part.strip()]


class _Splitter:
    def __init__(self, limit: int, measure: Measure) -> None:
        self._limit = limit
        self._measure = measure

    def parts(self, text: str, most_blocks: int) -> list[str]:
        parts: list[list[str]] = [[]]
        size = count = 0
        heading = ""  # the heading that the current part ends with, if any: it moves on with its text
        for block in blocks(text):
            if block.text.strip():
                count += 1
            for piece in self._pieces(block):
                if size + self._measure(piece.rstrip()) > self._limit or count > most_blocks:
                    carried = bool(heading) and most_blocks > 1 and self._measure(heading + piece) <= self._limit
                    parts.append([parts[-1].pop()] if carried else [])
                    size, count = (self._measure(heading), 2) if carried else (0, 1)
                parts[-1].append(piece)
                size += self._measure(piece)
                heading = piece if block.kind == "heading" else ""
        return ["".join(part) for part in parts]

    def _pieces(self, block: Block) -> Iterable[str]:
        """The block in the largest pieces that fit."""
        if self._measure(block.text.rstrip()) <= self._limit:
            return [block.text]
        if block.kind == "code":
            marker = block.text.partition(block.fence)[0].strip("> \t")  # of a list item that opens with the code
            fence = block.fence if self._leaves_room(4 * block.fence) else block.fence[:3]
            opening, closing = f"{fence}{block.language}\n", f"{fence}\n"
            code = block.code
            if not self._leaves_room(opening + closing):  # no language has so long a name
                opening, code = closing, f"{block.language}\n{code}"
            if self._leaves_room(marker + opening + closing):
                code = self._with_inner_fences_broken(code, fence, self._limit - self._measure(f"{opening}\n{closing}"))
                return [*([f"{marker}\n"] if marker else []), *self._framed(opening, code, closing, self._words)]
        if block.kind == "table":
            header, rule, rows = f"{block.text}\n".split("\n", 2)
            if rows.strip() and self._leaves_room(f"{header}\n{rule}\n"):
                return self._framed(f"{header}\n{rule}\n", rows[:-1], "", self._prose)
        return self._lines(block.text, self._limit, self._prose)

    def _with_inner_fences_broken(self, code: str, fence: str, room: int) -> str:
        """Break up fences inside code. A cut could leave one on a line of its own, which would end the code early."""

        def safe(line: str) -> str:
            closes = self._measure(line) > room or line.strip().startswith(fence)
            return re.sub(f"{fence[0]}(?={fence[:2]})", rf"\g<0>{_GAP}", line) if closes else line

        return "".join(map(safe, re.findall(r".*\n|.+", code))) if fence in code else code

    def _leaves_room(self, frame: str) -> bool:
        """Whether a frame that each part repeats, such as fences or a table's header, leaves room for content."""
        return self._measure(frame) <= self._limit * 3 // 4

    def _framed(self, opening: str, body: str, closing: str, cut: _Cut) -> Iterator[str]:
        room = self._limit - self._measure(opening + "\n" + closing)
        runs = self._runs(self._lines(body, room, cut), room)
        return (opening + run.removesuffix("\n") + "\n" + closing for run in runs)

    def _runs(self, pieces: Iterable[str], room: int) -> Iterator[str]:
        runs: list[list[str]] = [[]]
        size = 0
        for piece in pieces:
            size += self._measure(piece)
            if size > room:
                runs.append([])
                size = self._measure(piece)
            runs[-1].append(piece)
        return map("".join, runs)

    def _lines(self, text: str, room: int, cut: _Cut) -> Iterator[str]:
        for line in re.findall(r".*\n|.+", text):
            yield from [line] if self._measure(line) <= room else cut(line, room)

    def _prose(self, line: str, room: int) -> Iterator[str]:
        """Cut a line of prose, but never inside inline code, which is all that keeps an unchecked address unlinked."""
        line = "".join(self._reopened(piece, room) if code else piece for piece, code in pieces_of(line))
        cuts, start = set(accumulate(map(len, self._words(line, room)), initial=0)), 0
        for piece, code in pieces_of(line):
            inside = range(start + 1, start + len(piece))
            if code and not cuts.isdisjoint(inside) and self._measure(piece) <= room:
                cuts.difference_update(inside)
                cuts.update((start, inside.stop))
            start = inside.stop
        return (line[start:end] for start, end in pairwise(sorted(cuts)))

    def _reopened(self, span: str, room: int) -> str:
        """Inline code, as several spans if it is too long to be one."""
        code = span.strip("`")
        ticks = span[: (len(span) - len(code)) // 2]
        room_inside = room - self._measure(f"{ticks}  {ticks}")
        if self._measure(span) <= room or room_inside < room // 4:
            return span
        return " ".join(f"{ticks} {run} {ticks}" for run in self._runs(self._words(code, room_inside), room_inside))

    def _words(self, line: str, room: int) -> Iterator[str]:
        for at, stretch in enumerate(_UNBROKEN.split(line)):
            whole = at % 2 == 1 and self._measure(stretch) <= room
            for word in [stretch] if whole else _WORD.findall(stretch):
                yield from [word] if self._measure(word) <= room else self._characters(word, room)

    def _characters(self, word: str, room: int) -> Iterator[str]:
        for character in iter_graphemes(word):
            # A character is split only if it has so many combining marks that it alone is over the limit.
            yield from [character] if self._measure(character) <= room else character
