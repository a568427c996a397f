"""What does reading a PDF cost? Prints its CPU time, and the ratio to extracting the text alone and chunking it.

With no arguments it makes two PDFs of 100 pages: a contract, and the same with a table on every third page.
`python -m tests.benchmarks.readers FILE...` measures other files.
"""

import sys
import time
from contextlib import closing
from pathlib import Path

import pypdfium2

from agent_core.documents.readers.chunking import prose_passages
from agent_core.documents.readers.pdf import read_pdf
from tests.documents.contracts import contract_pdf
from tests.documents.pdfs import pdf_with, table, text

PAGES = 100
RUNS = 5


def plain(data):
    with closing(pypdfium2.PdfDocument(data)) as pdf:
        for index in range(len(pdf)):
            with closing(pdf[index]) as page:
                found = page.get_textpage().get_text_range()
            prose_passages(found.replace("\r\n", "\n").replace("\ufffe", ""), f"page {index + 1}")


def document(tables_every=0):
    source = [page.get_textpage().get_text_range().splitlines() for page in pypdfium2.PdfDocument(contract_pdf())]
    rows = [[f"Item {row}", *(str(row * column * 37) for column in range(1, 5))] for row in range(15)]
    pages = []
    for number in range(PAGES):
        lines, drawn = source[number % len(source)], ""
        if tables_every and number % tables_every == 0:
            lines, drawn = lines[:28], table(rows, top=380, is_ruled=number % 2 == 0)
        pages.append("".join(text(60, 800 - 14 * at, line) for at, line in enumerate(lines)) + drawn)
    return pdf_with(*pages)


def seconds(read, data):
    start = time.process_time()
    read(data)
    return time.process_time() - start


def main():
    files = {name: Path(name).read_bytes() for name in sys.argv[1:]}
    for name, data in (files or {"prose": document(), "tables": document(tables_every=3)}).items():
        runs = [(seconds(plain, data), seconds(read_pdf, data)) for _ in range(RUNS)]
        alone, whole = map(min, zip(*runs, strict=True))
        print(f"{name}: {whole:.3f} s, against {alone:.3f} s for the text alone: {whole / alone:.1f} times")


if __name__ == "__main__":
    main()
