"""Reads Jupyter notebooks: each cell with its output."""

import json
from typing import Any

from agent_core.documents.readers import markers
from agent_core.documents.readers.chunking import prose_passages
from agent_core.documents.readers.document import Document, Passage
from agent_core.documents.readers.html import read_fragment
from agent_core.documents.readers.markdown import markdown_as_shown

_CHARTS = ("application/vnd.plotly", "application/vnd.vega", "application/vnd.bokehjs_exec")


def read_notebook(text: str) -> Document:
    passages: list[Passage] = []
    for number, cell in enumerate(json.loads(text)["cells"], 1):
        source = "".join(cell.get("source", ""))
        parts = [markdown_as_shown(source) if cell.get("cell_type") == "markdown" else source]
        parts += [f"Output:\n{_output(output)}" for output in cell.get("outputs", ())]
        passages += prose_passages("\n".join(parts).encode(errors="replace").decode(), f"cell {number}")
    return Document("", tuple(passages))


def _output(output: dict[str, Any]) -> str:
    if "ename" in output:
        return f"{output['ename']}: {output['evalue']}"
    shown = output.get("data", {})
    text = "".join(output.get("text") or shown.get("text/plain", ""))
    if not text or text.startswith("<"):  # the plain text only names an object, as in <IPython.core.display.HTML>
        if "text/markdown" in shown:
            text = markdown_as_shown("".join(shown["text/markdown"]))
        elif "text/html" in shown:
            text = "\n".join(block.text for block in read_fragment("".join(shown["text/html"]))) or text
    if any(kind.startswith("image/") for kind in shown):
        return f"{text}\n{markers.not_read('image')}".lstrip()
    return f"{text}\n{markers.not_read('chart')}".lstrip() if any(kind.startswith(_CHARTS) for kind in shown) else text
