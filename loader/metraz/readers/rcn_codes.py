"""The price register's code lists. GML holds the number and flat tables the name; we store one English word."""

from typing import Any

from metraz.readers import values


class CodeList:
    def __init__(self, **spellings: str) -> None:
        self._words = {values.folded(name): word for word, names in spellings.items() for name in names.split()}

    def knows(self, word: str | None) -> bool:
        return word is None or word in self._words.values()

    def word(self, value: Any) -> str | None:
        """A code outside the official list is kept as written."""
        if isinstance(value, str) and value in self._words:
            return self._words[value]
        written = values.text(value)
        return written and self._words.get(values.folded(written), written)


TRANSACTION_KIND = CodeList(
    open_market="1 wolnyRynek",
    public_sale_without_tender="2 sprzedazBezprzetargowa",
    tender="3 sprzedazPrzetargowa",
    enforcement="4 sprzedazWPostepowaniuEgzekucyjnym",
    public_purpose="5 sprzedazNaCelPubliczny",
    discounted="6 sprzedazZBonifikata",
)
MARKET = CodeList(primary="1 rynekPierwotny pierwotny primary RP", secondary="2 rynekWtorny wtorny secondary RW")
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
RIGHT = CodeList(
    ownership="1 wlasnoscNieruchomosciGruntowej wlasnosc ownership",
    perpetual_usufruct="2 uzytkowanieWieczyste perpetualUsufruct",
    premises_ownership="3 wlasnoscLokaluWrazZPrawemZwiazanym",
    building_ownership="4 wlasnoscBudynkuWrazZPrawemZwiazanym",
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
        farm="1 gruntyRolne",
        forest="2 gruntyLesne",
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
