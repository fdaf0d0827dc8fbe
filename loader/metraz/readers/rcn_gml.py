"""A county's price register as GML, schema 1.4 or 1.5. Links point both ways, so they are joined in SQL."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from metraz.errors import BadFeatureError, MetrazError
from metraz.readers import gml, rcn_codes, values, xml_stream
from metraz.readers.members import Member
from metraz.readers.records import (
    Address,
    Deed,
    Link,
    Property,
    ReadOptions,
    Record,
    SoldObject,
    Transaction,
    read_each,
)
from metraz.readers.xml_stream import GML_ID, HREF, Element, gml_id, local_name

# The text of a feature's child, by its name.
Field = Callable[[str], str | None]


class ObjectNames(NamedTuple):
    kind: str
    id: str
    use: str
    area: str
    price: str


OBJECTS = {
    "RCN_Dzialka": ObjectNames(
        "parcel",
        "idDzialki",
        "sposobUzytkowania",
        "polePowierzchniEwidencyjnej",
        "cenaDzialkiEwidencyjnejBrutto",
    ),
    "RCN_Budynek": ObjectNames(
        "building", "idBudynku", "rodzajBudynku", "powierzchniaUzytkowaBudynku", "cenaBudynkuBrutto"
    ),
    "RCN_Lokal": ObjectNames("premises", "idLokalu", "funkcjaLokalu", "powUzytkowaLokalu", "cenaLokaluBrutto"),
}
FEATURES = ("RCN_Transakcja", "RCN_Dokument", "RCN_Nieruchomosc", "RCN_Adres", *OBJECTS)
ROLES = {
    "podstawaPrawna": "deed",
    "nieruchomosc": "property",
    "dzialka": "parcel",
    "budynek": "building",
    "lokal": "premises",
    "adresDzialki": "address",
    "adresBudynku": "address",
    "adresBudynkuZLokalem": "address",
}


def _sold_object(ref: str, feature: Element, names: ObjectNames, field: Field, options: ReadOptions) -> SoldObject:
    zones, unit, geometry = [], None, None
    for child in feature.iterchildren("{*}geometria", "{*}georeferencja", "{*}przeznaczenieWMPZP", "{*}" + names.area):
        if (name := local_name(child.tag)) == names.area:
            unit = child.get("uom")
        elif name == "przeznaczenieWMPZP":
            zones.append(values.text(child.text))
        elif name == "geometria" or not geometry:
            geometry = gml.plan_geometry(child, northing_first=True)
    geom, srs_name = geometry or (None, None)
    srid = options.srid(srs_name)
    if geom and not srid:
        raise MetrazError("has geometry with no srsName. Give its EPSG code with --source-crs.")
    return SoldObject(
        ref,
        names.kind,
        cadastral_id=values.text(field(names.id)),
        use=rcn_codes.USES[names.kind].word(field(names.use)),
        zoning=";".join(filter(None, zones)) or None,
        area=values.number(field(names.area), "the area"),
        area_unit=unit and values.folded(unit),
        price=values.money(field(names.price), "the price"),
        srid=srid if geom else None,
        geom=geom,
    )


def _record(ref: str, feature: Element, field: Field, options: ReadOptions) -> Record:
    match local_name(feature.tag):
        case "RCN_Transakcja":
            own = {local_name(each.tag): each.text for each in [*feature.iter("{*}lokalnyId", "{*}wersjaId")][::-1]}
            if not (source_id := values.text(own.get("lokalnyId"))):
                raise BadFeatureError("the transaction has no lokalnyId")
            return Transaction(
                ref,
                source_id,
                "gml",
                version=values.version(own.get("wersjaId")),
                kind=rcn_codes.TRANSACTION_KIND.word(field("rodzajTransakcji")),
                market=rcn_codes.MARKET.word(field("rodzajRynku")),
                seller=rcn_codes.PARTY.word(field("stronaSprzedajaca")),
                buyer=rcn_codes.PARTY.word(field("stronaKupujaca")),
                price=values.money(field("cenaTransakcjiBrutto"), "the price"),
                vat=values.money(field("kwotaPodatkuVAT"), "the VAT"),
            )
        case "RCN_Dokument":
            # tworcaDokumentu, the notary's name, is personal data and is never kept.
            number = values.text(field("oznaczenieDokumentu"))
            return Deed(ref, number, *values.deed_date(field("dataSporzadzeniaDokumentu")))
        case "RCN_Nieruchomosc":
            return Property(
                ref,
                rcn_codes.PROPERTY_KIND.word(field("rodzajNieruchomosci")),
                rcn_codes.RIGHT.word(field("rodzajPrawaDoNieruchomosci")),
                share=values.text(field("udzialWPrawieDoNieruchomosci")),
                price=values.money(field("cenaNieruchomosciBrutto"), "the price"),
                vat=values.money(field("kwotaPodatkuVAT"), "the VAT"),
                land_area=values.number(field("polePowierzchniNieruchomosciGruntowej"), "the land area"),
            )
        case "RCN_Adres":
            town, street, house_number = map(values.text, map(field, ("miejscowosc", "ulica", "numerPorzadkowy")))
            return Address(ref, town, street, house_number)
        case name:
            return _sold_object(ref, feature, OBJECTS[name], field, options)


def _name(feature: Element) -> str | None:
    own_id = next(feature.iter("{*}lokalnyId", *(f"{{*}}{names.id}" for names in OBJECTS.values())), None)
    return (None if own_id is None else values.text(own_id.text)) or gml_id(feature)


def read_rcn_gml(member: Member, options: ReadOptions) -> Iterator[Record]:
    unnamed = itertools.count(1)

    def ref_of(feature: Element) -> str:
        if not (ref := gml_id(feature)):
            feature.set(GML_ID, ref := f"unnamed {member.piece}.{next(unnamed)}")
        return ref

    def read(feature: Element) -> list[Record]:
        ref, texts = ref_of(feature), {}
        links: list[Record] = []
        for child in feature[:]:
            if not (role := ROLES.get(name := local_name(child.tag))):
                texts[name] = child.text
            # A feature may be written inside its owner, in place of a link.
            elif target := ref_of(child[-1]) if len(child) else child.get(HREF):
                links.append(Link(ref, role, target.strip().lstrip("#")))
        return [_record(ref, feature, texts.get, options), *links]

    return read_each(xml_stream.features(member, FEATURES), read, _name)
