"""The words that commonly head a column, in several languages."""

import re

from agent_core.text.passages import fold


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(words.split())})(?:e?s|e?n)?")


# In English first, and then in German, French, Spanish, Italian, Portuguese and Dutch. Plurals match too.
QUANTITY = _any_of(
    "amount total sum price cost fee pay salary wage revenue sale income profit balance budget spend tax value rate "
    "ratio score rating average avg mean count qty quantity weight height length width size hour age percent share "
    "betrag preis summe menge anzahl gewicht kost umsatz wert montant prix quantite poids precio importe cantidad "
    "valor peso prezzo importo preco bedrag prijs aantal"
)
VERSION = _any_of("version ver release revision firmware section clause chapter paragraph wbs versione versao versie")
IDENTIFIER = _any_of(
    "id identifier code sku isbn ean upc gtin iban zip zipcode postcode serial plz postleitzahl codigo codice"
)
# These often name things, but may also head a column of what those things cost.
REFERENCE = _any_of(
    "phone telephone tel fax mobile room flat apartment seat gate account ref reference order invoice ticket part "
    "model route lot batch telefon telefono raum zimmer konto salle sala"
)
NUMBER = _any_of("number no nr num nummer numero")
DATE = re.compile(r"(?!candidate|mandate)\w*(?:dates?|datum)|data|fecha|dob|born|\w*(?:日付|日期)\w*|\w*日")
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


def is_usual_label(text: str) -> bool:
    """Whether the text is a common column name, and so more likely to be a header than data."""
    words = words_of(text)
    if not 0 < len(words) <= 4 or re.search(r"@|://|^www\.|\w-\d", text):
        return False
    if re.search(r"[$€£¥%]", text) or {"per", "by"} & {*words}:
        return True
    if any(kind.fullmatch(words[-1]) for kind in (VERSION, IDENTIFIER, REFERENCE)):
        return True
    return any(kind.fullmatch(word) for kind in (QUANTITY, DATE, NUMBER, _OTHER) for word in words)


def words_of(label: str) -> list[str]:
    spaced = re.sub(r"#(?!\w)", " number ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label[:200]))
    return re.findall(r"[^\W_]+", fold(spaced))
