"""Which of a user's own columns a report file may hold. Files are handed on, and a free text can name anyone."""

import re

from metraz.readers.values import folded

# Matched against a heading's folded form.
OF_THE_HOUSE = re.compile(
    "^(stan|standard|kondycja|condition|rok|year|built|wiek|age$|remont|renovat|technolog|konstrukc|material|zabudow|typ|rodzaj"
    "|type|dach|roof|garaz|garage|parking|piwnic|podpiwn|basement|poddasz|attic|kondygn|pietr|storey|floor|pok|izb|room|liczba"
    "|media|uzbroj|ogrzew|heating|kanaliz|woda|gaz|ociepl|energ|dojazd|access|otoczenie|sasiedz|ksztalt|ogrod|garden|taras"
    "|balkon|wykoncz|finish|quality|jakosc|ocena|grade|pow|area)"
)
OF_A_DEED_OR_PERSON = re.compile("^(nr|numer)?(kw|rep|akt)|ksieg|repertor|dokument|deed|pesel|^nip|dowod")
OF_A_NUMBER = re.compile("^(nr|numer|id|lok|dzial)")
# Too short to be a name, a telephone number or an id.
PLAIN_CELL = re.compile(r"\d{1,4}([.,]\d+)?|tak|nie|yes|no", re.IGNORECASE)


def for_files(cells: dict[str, str] | None, with_house_numbers: bool) -> dict[str, str]:
    """By default, only what describes the house. The numbers of deeds and of people are never written."""

    def is_shown(heading: str, cell: str) -> bool:
        if OF_A_DEED_OR_PERSON.search(heading):
            return False
        is_plain = PLAIN_CELL.fullmatch(cell) and not OF_A_NUMBER.search(heading)
        return bool(with_house_numbers or OF_THE_HOUSE.search(heading) or is_plain)

    return {heading: cell for heading, cell in (cells or {}).items() if is_shown(folded(heading), cell)}
