"""The price register's code lists. GML holds the number and flat tables the name; we store one English word."""

import re
from typing import Any

from metraz.readers import values

# A spelling this long may be followed by more words, as in "sprzedaż przetargowa nieruchomości Skarbu Państwa".
TELLING_LENGTH = 9
NUMBERED = re.compile(r"(\d+)\s*[-–.:)]\s*(\D.*)", re.DOTALL)


def _first_name(names: str) -> str:
    """With spaces, as a person would type it."""
    name = next(name for name in names.split() if not name.isdigit())
    return re.sub("(?=[A-Z])", " ", name).lower()


class CodeList:
    def __init__(self, **spellings: str) -> None:
        self.words = list(spellings)
        self._by_name = {
            values.folded(name): word for word, names in spellings.items() for name in (word, *names.split())
        }
        self.examples = ", ".join(map(_first_name, spellings.values()))

    def knows(self, word: str | None) -> bool:
        return word is None or word in self.words

    def _named(self, written: str) -> str | None:
        name = values.folded(written)
        if name in self._by_name:
            return self._by_name[name]
        starts = [known for known in self._by_name if len(known) >= TELLING_LENGTH and name.startswith(known)]
        return self._by_name[max(starts, key=len)] if starts else None

    def word(self, value: Any) -> str | None:
        """From a number, a name, or both, as in "1 - wolny rynek". A code outside the list is kept as written."""
        if (written := values.text(value)) is None:
            return None
        if both := NUMBERED.fullmatch(written):
            return self._named(both[2]) or self._named(both[1]) or written
        return self._named(written) or written


TRANSACTION_KIND = CodeList(
    open_market="1 wolnyRynek wolnorynkowa rynkowa sprzedaż umowaSprzedaży sprzedażWolnorynkowa sprzedażRynkowa "
    "sprzedażNaWolnymRynku kupno zakup kupnoSprzedaż umowaKupna",
    public_sale_without_tender="2 sprzedazBezprzetargowa bezprzetargowa",
    tender="3 sprzedazPrzetargowa przetarg przetargowa",
    enforcement="4 sprzedazWPostepowaniuEgzekucyjnym postępowanieEgzekucyjne egzekucja egzekucyjna licytacja "
    "komornicza sprzedażEgzekucyjna sprzedażKomornicza",
    public_purpose="5 sprzedazNaCelPubliczny celPubliczny naCelPubliczny sprzedażNaCelePubliczne",
    discounted="6 sprzedazZBonifikata bonifikata zBonifikatą sprzedażZZastosowaniemBonifikaty",
)
MARKET = CodeList(
    primary="1 rynekPierwotny pierwotny RP deweloper odDewelopera", secondary="2 rynekWtorny wtorny wtórnyRynek RW"
)
PARTY = CodeList(
    state_treasury="1 skarbPanstwa",
    local_government="2 jednostkaSamorzaduTerytorialnego",
    individual="3 osobaFizyczna",
    legal_person="4 osobaPrawna",
)
PROPERTY_KIND = CodeList(
    bare_land="1 nieruchomoscGruntowaNiezabudowana",
    built_up_land="2 nieruchomoscGruntowaZabudowana",
    building="3 nieruchomoscBudynkowa",
    premises="4 nieruchomoscLokalowa",
)
# As people name it in a table of their own, and as the register does.
KIND_IN_A_TABLE = CodeList(
    house="2 3 dom domJednorodzinny domMieszkalny domWolnostojący domSzeregowy domWZabudowie domZDziałką bliźniak "
    "szeregowiec segment willa dworek domLetniskowy domParterowy domPiętrowy budynek budynekMieszkalny "
    "budynekJednorodzinny zabudowana gruntowaZabudowana "
    "działkaZabudowana budynkowa nieruchomośćZabudowana nieruchomoscGruntowaZabudowana nieruchomoscBudynkowa",
    flat="4 mieszkanie apartment apartament kawalerka lokal lokalMieszkalny lokalowa nieruchomoscLokalowa spółdzielcze",
    plot="1 działka land działkaLeśna grunt działkaBudowlana działkaRolna działkaNiezabudowana gruntRolny "
    "niezabudowana gruntowaNiezabudowana nieruchomośćNiezabudowana nieruchomoscGruntowaNiezabudowana",
    other="inna inne garaż miejscePostojowe hala magazyn biuro kamienica komercyjna lokalUżytkowy lokalUsługowy "
    "lokalNiemieszkalny "
    "budynekWielorodzinny budynekMieszkalnyWielorodzinny budynekGospodarczy budynekUsługowy budynekBiurowy",
)
RIGHT = CodeList(
    ownership="1 wlasnoscNieruchomosciGruntowej wlasnosc pełnaWłasność prawoWłasności własnośćGruntu",
    perpetual_usufruct="2 uzytkowanieWieczyste wieczysteUżytkowanie prawoUżytkowaniaWieczystego",
    premises_ownership="3 wlasnoscLokalu odrębnaWłasność spółdzielcze",
    building_ownership="4 wlasnoscBudynku",
)
USES = {
    "building": CodeList(
        industrial="101 przemyslowy",
        transport="102 transportuILacznosci",
        retail_and_services="103 handlowoUslugowy",
        storage="104 zbiornikiSilosyMagazyny",
        office="105 biurowy",
        health="106 szpitale",
        education_and_sport="107 oswiatyISportu",
        farm="108 gospodarczy",
        other="109 pozostaleNiemieszkalne",
        residential="110 mieszkalny",
    ),
    "parcel": CodeList(
        farm="1 gruntyRolne rolne rolna rolny",
        forest="2 gruntyLesne leśne leśna las",
        urban="3 gruntyZabudowaneIZurbanizowane",
        transport="4 terenyKomunikacyjne",
        other="5 inne",
    ),
    "premises": CodeList(
        residential="1 mieszkalna",
        retail_and_services="2 handlowoUslugowa",
        office="3 biurowa",
        industrial="4 produkcyjna",
        garage="5 garaz",
        other="6 inna inne",
    ),
}
