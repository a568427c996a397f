"""Reads the text of a PDF, page by page."""

from contextlib import closing

from agent_core.documents.readers.chunking import prose_passages
from agent_core.documents.readers.document import Document, Passage, Unreadable


def read_pdf(data: bytes) -> Document:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Unreadable("The PDF needs a password, so it cannot be read.") from None
        raise
    passages: list[Passage] = []
    empty: list[str] = []
    with closing(pdf):
        for number in range(1, len(pdf) + 1):
            try:
                with closing(pdf[number - 1]) as page:
                    text = page.get_textpage().get_text_range()
            except pypdfium2.PdfiumError:
                text = ""
            # U+FFFE stands for a hyphen at a line's end.
            found = prose_passages(text.replace("\r\n", "\n").replace("\ufffe", ""), f"page {number}", f"page={number}")
            passages += found
            if not found:
                empty.append(str(number))
        title = pdf.get_metadata_value("Title").strip()
    if not passages:
        raise Unreadable("The PDF holds no text. Scanned pages cannot be read.")
    pages = f"{'pages' if len(empty) > 1 else 'page'} {', '.join(empty[:10])}"
    if len(empty) > 10:
        pages += f" and {len(empty) - 10} more"
    return Document(title, tuple(passages), (f"There is no text on {pages}; scans cannot be read.",) if empty else ())
