"""Builds small Office files from XML, written the way that their programs write it."""

import gzip
import io
import zipfile
from pathlib import Path

from agent_core.documents.readers import parse

SAMPLES = Path(__file__).parents[1] / "samples"
_OPEN_XML = "http://schemas.openxmlformats.org"
_PREFIXES = {
    "w": f"{_OPEN_XML}/wordprocessingml/2006/main",
    "r": f"{_OPEN_XML}/officeDocument/2006/relationships",
    "m": f"{_OPEN_XML}/officeDocument/2006/math",
    "a": f"{_OPEN_XML}/drawingml/2006/main",
    "p": f"{_OPEN_XML}/presentationml/2006/main",
    "c": f"{_OPEN_XML}/drawingml/2006/chart",
    "dgm": f"{_OPEN_XML}/drawingml/2006/diagram",
    "pic": f"{_OPEN_XML}/drawingml/2006/picture",
    "wp": f"{_OPEN_XML}/drawingml/2006/wordprocessingDrawing",
    "mc": f"{_OPEN_XML}/markup-compatibility/2006",
    "x": "http://schemas.microsoft.com/office/extension",  # stands for each of Microsoft's later namespaces
    "v": "urn:schemas-microsoft-com:vml",
    "o": "urn:schemas-microsoft-com:office:office",
}
NAMESPACES = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _PREFIXES.items())
_ODF = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
    for prefix in ("office", "style", "text", "table", "draw", "form", "presentation")
)


def sample(name):
    data = (SAMPLES / name).read_bytes()
    return gzip.decompress(data) if name.endswith(".gz") else data


def text_of(data):
    return parse("upload", data).text


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        return {name: package.read(name) for name in package.namelist()}


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def root(tag, content):
    return f"<{tag} {NAMESPACES}>{content}</{tag}>"


def _relationships(targets):
    each = (
        f'<Relationship Id="{kind}" Type="{_PREFIXES["r"]}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if ":" in target else "/>")
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="{_OPEN_XML}/package/2006/relationships">{"".join(each)}</Relationships>'


def docx_of(body, link="https://example.org/a", **parts):
    """Each further part is named by its kind, which is also the id of its relationship."""
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": _relationships({"officeDocument": "/word/main.xml"}),
            "word/main.xml": root("w:document", f"<w:body>{body}</w:body>"),
            "word/_rels/main.xml.rels": _relationships({"link": link} | {kind: f"{kind}.xml" for kind in parts}),
            **{f"word/{kind}.xml": content for kind, content in parts.items()},
        }
    )


def pptx_of(shapes, authors="", **parts):
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": _relationships({"officeDocument": "ppt/main.xml"}),
            "ppt/main.xml": root("p:presentation", '<p:sldIdLst><p:sldId id="256" r:id="slide"/></p:sldIdLst>'),
            "ppt/_rels/main.xml.rels": _relationships({"slide": "slides/1.xml", "authors": "authors.xml"}),
            "ppt/authors.xml": root("x:authorLst", authors),
            "ppt/slides/1.xml": root("p:sld", f"<p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>"),
            "ppt/slides/_rels/1.xml.rels": _relationships({kind: f"../{kind}.xml" for kind in parts}),
            **{f"ppt/{kind}.xml": content for kind, content in parts.items()},
        }
    )


def odt_of(body, styles="", kind="text", **parts):
    content = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    content += f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    main = f"<office:document-content {_ODF}>{content}</office:document-content>"
    return zipped({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": main, **parts})


def epub_of(*chapters, css="", **parts):
    items = "".join(f'<item id="c{n}" href="text/part%20{n}.xhtml"/>' for n in range(len(chapters)))
    spine = "".join(f'<itemref idref="c{n}"/>' for n in range(len(chapters)))
    head = '<?xml version="1.0"?><html><head><title/><link rel="stylesheet" href="../a.css"/></head>'
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfiles><rootfile full-path="b/a.opf"/></rootfiles></container>',
            "b/a.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
            "b/a.css": css,
            **{
                f"b/text/part {n}.xhtml": f"{head}<body>{each}</body></html>" for n, each in enumerate(chapters) if each
            },
            **parts,
        }
    )


def as_strict(data):
    """Give an Open XML file the namespaces of Strict Open XML."""
    parts = unzipped(data)
    for family in ("wordprocessingml", "presentationml", "drawingml", "officeDocument"):
        old, new = f"{_OPEN_XML}/{family}/2006/".encode(), f"http://purl.oclc.org/ooxml/{family}/".encode()
        parts = {name: content.replace(old, new) for name, content in parts.items()}
    return zipped(parts)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*content, properties=""):
    runs = "".join(each if each.startswith("<") else run(each) for each in content)
    return f"<w:p><w:pPr>{properties}</w:pPr>{runs}</w:p>"


def inserted(text):
    return f'<w:ins w:id="1" w:author="A">{run(text)}</w:ins>'


def deleted(text):
    return f'<w:del w:id="2" w:author="A"><w:r><w:delText xml:space="preserve">{text}</w:delText></w:r></w:del>'
