"""E-mails with their attachments, and web pages that are saved in the same format."""

import random
from datetime import UTC, date, datetime
from email.header import Header
from email.message import EmailMessage
from pathlib import Path

import pytest
from compressed_rtf import compress

from agent_core.documents import readers
from agent_core.documents.readers import Document, Passage, Unreadable, identify, parse
from agent_core.documents.readers.outline import find_section
from agent_core.documents.readers.places import stretch, with_parts
from tests.documents.compound_files import compound_file, outlook_storage
from tests.text.test_text import pdf

SAMPLES = Path(__file__).parent / "samples"
SUBJECT, BODY, RTF, HTML, SENT, CLASS = 0x0037, 0x1000, 0x1009, 0x1013, 0x0039, 0x001A
NAME, DATA, METHOD = 0x3707, 0x3701, 0x3705


def mail(text="Hello", files=(), subject="Quote"):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "Zoë <zoe@example.com>", "bo@example.org", subject
    message["Date"] = "Tue, 05 Mar 2024 23:30:00 -0800"
    message.set_content(text)
    for name, content in files:
        if isinstance(content, EmailMessage):
            message.add_attachment(content)
        else:
            message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


def by_place(document):
    return {passage.place: passage.text for passage in document.passages}


def test_the_sample_mail_is_decoded_with_its_attachment():
    found = parse("quote.eml", (SAMPLES / "quote.eml").read_bytes())
    assert (found.title, found.kind) == ("Devis révisé", "mail") and "s'élève à 2 340 €" in by_place(found)["message"]
    assert by_place(found)["attachment devis.csv, row 2"] == "article,quantité\nétagère,14"


def test_a_mail_has_its_headers_its_date_and_its_richest_body():
    message = mail("On 3 June 17 June")
    html = '<p>On <s>3 June</s> 17 June, <a href="https://example.org/a">here</a></p><img src="cid:p1" alt="">'
    message.add_alternative(html, subtype="html")
    message.get_payload()[1].add_related(b"\x89PNG", "image", "png", cid="<p1>")
    found = parse("upload", message.as_bytes())
    assert found.text == (
        "From: Zoë <zoe@example.com>\nTo: bo@example.org\nDate: Tue, 05 Mar 2024 23:30:00 -0800\nSubject: Quote\n"
        "On [crossed out: 3 June] 17 June, here <https://example.org/a>\n[image: not read]"
    )
    assert (found.date, found.notes) == (date(2024, 3, 5), ())


@pytest.mark.parametrize(
    ("headers", "body", "text"),
    [
        (b"Content-Type: text/plain; charset=iso-8859-1", b"12 \x80, caf\xe9", "12 €, café"),
        (b"Content-Type: text/plain; charset=iso-2022-jp", "東京です".encode("iso-2022-jp"), "東京です"),
        (b"Content-Type: text/plain; charset=unknown", "café crème".encode(), "café crème"),
        (b"Content-Type: text/plain; format=flowed; delsp=yes", b"Or \r\nder 12  \r\nnow", "Order 12 now"),
        (b"Content-Transfer-Encoding: quoted-printable", b"caf=C3=A9 14= \r\n000", "café 14000"),
        (b"Content-Transfer-Encoding: BASE64 ", b"T3JkZXI=", "Order"),
    ],
)
def test_a_body_is_read_however_it_was_encoded(headers, body, text):
    data = b"From zoe Tue Mar  5\r\nFrom: Zo\xc3\xab <@>\r\nDate: soon\r\n" + headers + b"\r\n\r\n" + body
    assert parse("a.eml", data).text == f"From: Zoë <@>\nDate: soon\n{text}"


def test_an_attachment_that_cannot_be_read_loses_nothing_else():
    inner = mail("Inside", [("terms.md", b"# Fees\nNine")], subject="Earlier")
    files = [
        ("tool.exe", b"\x7fELF\2\1\1" + bytes(200)),
        ("passwords.csv", b"a,hunter2"),
        ("", inner),
        ("é.pdf", pdf("Sold")),
    ]
    found = parse("a.eml", mail(files=files).as_bytes())
    assert by_place(found)["attachment tool.exe"] == '[attachment "tool.exe": not read]'
    assert by_place(found)["attachment Earlier > attachment terms.md > Fees"] == "Fees\nNine"
    assert by_place(found)["attachment é.pdf, page 1"] == "Sold" and "hunter2" not in found.text
    assert [note.partition(" was not read. ")[0] for note in found.notes] == [
        "The attachment tool.exe",
        "The attachment passwords.csv",
    ]


def test_an_attachments_scan_and_notes_are_kept(monkeypatch):
    scanned = Document("", (Passage("[scan: not read]", "page 2", "page=2", b"pixels"),), ("Page 2 is a scan.",))
    monkeypatch.setattr(readers, "read_pdf", lambda data: scanned)
    found = parse("a.eml", mail(files=[("a.pdf", b"%PDF-")]).as_bytes())
    assert found.passages[-1] == Passage("[scan: not read]", "attachment a.pdf, page 2", scan=b"pixels")
    assert found.notes == ("In attachment a.pdf: Page 2 is a scan.",)


def test_an_attachments_rows_can_be_asked_for_and_named_as_a_range():
    rows = "item,count\n" + "".join(f"shelf number {n},{n}\n" for n in range(400))
    passages = [*with_parts(parse("a.eml", mail(files=[("q.csv", rows.encode())]).as_bytes()).passages)]
    assert stretch(passages, 1, len(passages)) == "attachment q.csv, rows 2-401"
    assert find_section(passages, "attachment q.csv") == [*range(1, len(passages))]
    assert find_section(passages, "q.csv, rows 2-3") == [1]


def test_a_mail_that_is_cut_short_says_so_and_gives_no_half_attachment():
    found = parse("a.eml", mail(files=[("q.csv", b"shelf,14000\n" * 30)]).as_bytes()[:-150])
    assert "Hello\n[rest of the message: not read]" in found.text and "shelf" not in found.text
    assert "cut short" in found.notes[0]


def test_mails_within_mails_are_read_only_so_deep():
    message = mail("Level 7")
    for level in reversed(range(7)):
        message = mail(f"Level {level}", [("", message)])
    found = parse("a.eml", message.as_bytes())
    assert "Level 5" in found.text and "Level 6" not in found.text and "more than 5 files deep" in found.notes[0]


def test_an_outlook_message_has_its_people_its_date_and_its_attachments():
    sent = datetime(2024, 3, 5, 9, 30, tzinfo=UTC)
    own = {SUBJECT: "Devis révisé", SENT: sent, 0x0C1A: "Zoë", 0x0C1F: "/O=ACME/CN=ZOE", BODY: "2 340 €\r\nnet"}
    people = [{0x3001: "Bo", 0x39FE: "bo@example.org", 0x0C15: 1}, {0x3001: "Cy", 0x0C15: 2}]
    files = [
        {NAME: "q.csv", METHOD: 1, DATA: b"item,count\nshelf,14"},
        {0x3001: "Earlier", METHOD: 5, DATA: outlook_storage({HTML: b"<p>2<sup>5</sup></p>"}, 24)},
        {NAME: "plan.xlsx", METHOD: 7},
    ]
    found = parse("upload", compound_file(outlook_storage(own, 32, people, files)))
    assert by_place(found) == {
        "message": "From: Zoë\nTo: Bo <bo@example.org>\nCc: Cy\nDate: Tue, 05 Mar 2024 09:30 UTC\n"
        "Subject: Devis révisé\nAttachments: q.csv, Earlier, plan.xlsx\n2 340 €\nnet",
        "attachment q.csv, row 2": "item,count\nshelf,14",
        "attachment Earlier > message": "2^5",
        "attachment plan.xlsx": '[attachment "plan.xlsx": not read]',
    }
    assert (found.title, found.date) == ("Devis révisé", date(2024, 3, 5))


@pytest.mark.parametrize(
    ("rtf", "text"),
    [
        (
            rb"{\rtf1\ansi\ansicpg1252\fromhtml1{\fonttbl{\f0\fswiss Arial;}{\f1\fswiss\fcharset204 Arial;}}"
            rb"{\*\htmltag64 <p>}\htmlrtf {\b x\htmlrtf0 Caf\'e9 {\*\htmltag84 <s>}9{\*\htmltag92 </s>} 7 \u8364?"
            rb"{\*\htmltag84 &nbsp;}\htmlrtf \'a0{\f1\htmlrtf0 \'e4\'e0\htmlrtf }}\par\htmlrtf0{\*\htmltag72 </p>}}",
            "Café [crossed out: 9] 7 € да",
        ),
        (rb"{\rtf1\ansi\fromtext Other}", "Plain"),
        (rb"{\rtf1\ansi Rich text\par}", "Rich text"),
    ],
    ids=["html", "text", "rtf"],
)
def test_outlooks_body_is_taken_from_its_rtf_where_that_says_more(rtf, text):
    assert parse("a.msg", compound_file(outlook_storage({BODY: "Plain", RTF: compress(rtf)}))).text == text


def test_the_sample_of_a_wikis_word_export_is_read_as_its_page():
    found = parse("wiki-page-export.doc", (SAMPLES / "wiki-page-export.doc").read_bytes())
    assert by_place(found) == {"Café hours": "Café hours\nDay | Open\nFriday | 08:00–14:30"}


def web_archive(*parts):
    head = 'From: <Saved by Blink>\nMIME-Version: 1.0\nContent-Type: multipart/related;\n\tboundary="b"\n\n'
    return (head + "".join(f"--b\nContent-Type: text/{kind}\n\n{text}\n" for kind, text in parts) + "--b--").encode()


def test_a_browsers_web_archive_has_the_strikes_of_its_style_sheet():
    data = web_archive(
        ("html", '<p>Fee <b class="x">9</b> 7'), ("css", ".x{text-decoration:line-through}"), ("html", "Ad")
    )
    assert parse("a.mhtml", data).text == "Fee [crossed out: 9] 7"


def test_a_web_archive_of_frames_gives_what_they_show():
    data = web_archive(("html", '<frameset><frame src="s.htm"></frameset>'), ("html", "<table><td>Åre<td>12</table>"))
    assert parse("a.xls", data).text == "Åre | 12"


def multipart(*parts, subject="Quote"):
    head = f"From: a@example.org\nSubject: {subject}\nContent-Type: multipart/mixed; boundary=b\n".encode()
    return parse("a.eml", head + b"".join(b"\n--b\n" + part for part in parts) + b"\n--b--\n")


def test_a_stray_byte_does_not_change_a_bodys_character_set():
    text = "Паром отправляется из гавани каждое утро."
    body = b"Content-Type: text/plain; charset=utf-8\n\n" + text.encode() + b" \xd1..."
    assert text in multipart(body).text


def test_names_and_subjects_keep_letters_that_their_labels_do_not_allow():
    file = 'Content-Disposition: attachment; filename="Счёт.txt"\n\n14'.encode()
    found = multipart(file, subject="=?gb2312?Q?=D6=EC=E9F=BB=F9?=")
    assert (found.title, found.passages[-1].place) == ("朱镕基", "attachment Счёт.txt, line 1")


def test_a_body_that_exchange_split_into_attachments_is_joined():
    named = b'Content-Type: text/html\nContent-Disposition: attachment; filename="ATT0000%d.htm"\n\n<html>%s</html>'
    found = multipart(b"\nSee below.", named % (1, b""), named % (2, b"Pay by May."))
    assert found.text.endswith("Subject: Quote\nSee below.\nPay by May.") and not found.notes


@pytest.mark.parametrize("kind", [b"text", b"message"])
def test_a_bounce_names_the_message_that_it_is_about(kind):
    headers = b"Content-Type: %s/rfc822-headers\n\nSubject: Order 7\nContent-Type: multipart/mixed; boundary=c\n" % kind
    found = multipart(b"\nNo such user.", headers)
    assert found.text.endswith("No such user.\nSubject: Order 7") and not found.notes


def test_one_damaged_part_does_not_cost_the_others():
    found = multipart(b"\nPay by May.", b"Content-Type: multipart/mixed; boundary=c\n\nxx")
    assert found.text.endswith('Pay by May.\n[attachment "unnamed": not read]')


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.eml", b"From: a@b.c\nContent-Type: multipart/mixed; boundary=b\n\nxx", "damaged"),
        ("a.eml", b"From: a@b.c\nContent-Type: application/pkcs7-mime; name=smime.p7m\n\nxx", "encrypted"),
        ("a.mht", web_archive(("html", "<html><p>Fee 7000</p></html>"))[:-19], "damaged"),
        ("a.msg", compound_file(outlook_storage({BODY: "Hello"}))[:1200], "damaged"),
        ("a.msg", compound_file(outlook_storage({CLASS: "IPM.Note.SMIME"})), "encrypted"),
        ("a.vsd", compound_file({"VisioDocument": b"x"}), "kind that cannot be read"),
    ],
    ids=range(6),
)
def test_a_message_that_cannot_be_read_gets_its_cause(name, data, cause):
    with pytest.raises(Unreadable, match=cause):
        parse(name, data)


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("a", compound_file({"WordDocument": b"x", "ObjectPool": {"_1": {"PowerPoint Document": b"x"}}}), "word"),
        ("a", compound_file({"Workbook": b"x", "MBD1": {"WordDocument": b"x"}}), "workbook"),
        ("a", compound_file(outlook_storage({DATA: compound_file({"WordDocument": b"x"})})), "mail"),
        ("a.doc", b"\xef\xbb\xbf\r\n{\\rtf1 Hi}", "word"),
        ("memo.txt", b"From: Ann\nTo: Bo\nSubject: Lunch\n\nAt one.", "text"),
        ("fix.patch", b"From: Ann <a@b.c>\nMIME-Version: 1.0\n\n--- a", "text"),
    ],
    ids=range(6),
)
def test_a_files_kind_is_its_own_and_not_that_of_what_it_holds(name, data, kind):
    assert identify(name, data)[0] == kind


def test_any_subject_body_and_file_name_survive_their_encoding():
    rng = random.Random(4)
    for _ in range(30):
        subject, body, name = (" ".join("".join(rng.choices("aé=?_東Ж😀", k=5)) for _ in range(n)) for n in (9, 60, 8))
        data = mail(body, [(f"{name}.txt", b"Inside")]).as_bytes()
        found = parse("a.eml", data.replace(b"Quote", Header(subject, "utf-8").encode().encode(), 1))
        assert (found.title, by_place(found)[f"attachment {name}.txt, line 1"]) == (subject, "Inside")
        assert by_place(found)["message"].endswith(body)
