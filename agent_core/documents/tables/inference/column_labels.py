"""Infers what a column holds from its label: `1.10` is an amount under "Price", but a name under "Version"."""

import re
from typing import Literal

from agent_core.text.passages import fold

Role = Literal["quantity", "version", "identifier", "reference", "date", ""]


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(words.split())})(?:e?s|e?n)?")


# In English first, and then in German, French, Spanish, Italian, Portuguese and Dutch. Plurals match too.
_QUANTITY = _any_of(
    "amount total sum price cost fee pay salary wage revenue sale income profit balance budget spend tax value rate "
    "ratio score rating average avg mean count qty quantity weight height length width size hour age percent share "
    "betrag preis summe menge anzahl gewicht kost umsatz wert montant prix quantite poids precio importe cantidad "
    "valor peso prezzo importo preco bedrag prijs aantal"
)
_VERSION = _any_of("version ver release revision firmware section clause chapter paragraph wbs versione versao versie")
_IDENTIFIER = _any_of(
    "id identifier code sku isbn ean upc gtin iban zip zipcode postcode serial plz postleitzahl codigo codice"
)
# These often name things, but may also head a column of what those things cost.
_REFERENCE = _any_of(
    "phone telephone tel fax mobile room flat apartment seat gate account ref reference order invoice ticket part "
    "model route lot batch telefon telefono raum zimmer konto salle sala"
)
_NUMBER = _any_of("number no nr num nummer numero")
_DATE = re.compile(r"(?!candidate|mandate)\w*(?:dates?|datum)|data|fecha|dob|born|\w*(?:日付|日期)\w*|\w*日")
_BIRTH = re.compile(r"birth|\bborn\b|\bdob\b|geburt|naissance|nacimiento|nascita|nascimento|geboorte|生年|出生")
_OTHER = _any_of(
    "name surname firstname lastname username title description email mail address url link website city town "
    "country state region location place team department dept role job position status type kind category group "
    "note comment remark item product customer client company firm owner person people user employee member "
    "manager contact question answer term definition key task subject topic year month week day time gender "
    "language result unit currency event class channel file host domain word who what when where "
    "vorname nachname titel beschreibung adresse stadt ort land abteilung rolle produkt artikel kunde firma jahr "
    "nom prenom titre ville pays produit annee nombre apellido ciudad pais producto nome citta cidade naam plaats "
    "имя название город 名前 氏名 姓名 名称 이름"
)


def role_of(label: str) -> Role:
    """Classify a label. The last word counts most: "Cost code" is an identifier, but "Cost by code" is a quantity."""
    words = _words(label)
    numbered = len(words) > 1 and bool(_NUMBER.fullmatch(words[-1]))  # "Version no.", "Order number"
    last = words[-2] if numbered else words[-1] if words else ""
    if {"per", "by", "total", "average", "avg"} & {*words} or words[-2:] in (["to", "date"], ["of", "code"]):
        return "quantity"
    if _VERSION.fullmatch(last):
        return "version"
    if _IDENTIFIER.fullmatch(last):
        return "identifier"
    if _DATE.fullmatch(last) or last == "day":
        return "date"
    if any(map(_QUANTITY.fullmatch, words)) or re.search(r"[$€£¥%]", label):
        return "quantity"
    if any(map(_DATE.fullmatch, words)):
        return "date"
    return "reference" if numbered or _REFERENCE.fullmatch(last) else ""


def is_usual_label(text: str) -> bool:
    """Whether the text is a common column name, and so more likely to be a header than data."""
    words = _words(text)
    if not 0 < len(words) <= 4 or re.search(r"@|://|^www\.|\w-\d", text):
        return False
    return bool(role_of(text)) or any(_OTHER.fullmatch(word) or _NUMBER.fullmatch(word) for word in words)


def is_about_birth(label: str) -> bool:
    return bool(_BIRTH.search(" ".join(_words(label))))


def _words(label: str) -> list[str]:
    spaced = re.sub(r"#(?!\w)", " number ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label[:200]))
    return re.findall(r"[^\W_]+", fold(spaced))
