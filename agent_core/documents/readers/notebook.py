"""Reads Jupyter notebooks: each cell with its text output."""

import json

from agent_core.documents.readers.chunking import prose_passages
from agent_core.documents.readers.document import Document, Passage


def read_notebook(text: str) -> Document:
    passages: list[Passage] = []
    has_pictures = False
    for number, cell in enumerate(json.loads(text)["cells"], 1):
        parts = ["".join(cell.get("source", ""))]
        for output in cell.get("outputs", ()):
            shown = output.get("data", {})
            if any(kind.startswith("image/") for kind in shown):
                has_pictures = True
            error = f"{output['ename']}: {output['evalue']}" if "ename" in output else ""
            parts.append("Output:\n" + "".join(output.get("text") or shown.get("text/plain") or error))
        passages += prose_passages("\n".join(parts).encode(errors="replace").decode(), f"cell {number}")
    return Document("", tuple(passages), ("Its pictures were not read.",) if has_pictures else ())
