"""A county's price register as GML, schema 1.4 or 1.5. Links point both ways, so they are joined in SQL."""

from collections.abc import Iterator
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
from metraz.readers.xml_stream import HREF, Element, gml_id, local_name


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


def _sold_object(
    ref: str, feature: Element, names: ObjectNames, fields: dict[str, Element], options: ReadOptions
) -> SoldObject:
    shape = fields.get("geometria", fields.get("georeferencja"))
    geom, srs_name = (shape is not None and gml.plan_geometry(shape, northing_first=True)) or (None, None)
    srid = options.srid(srs_name)
    if geom and not srid:
        raise MetrazError("has geometry with no srsName. Give its EPSG code with --source-crs.")
    zones = filter(None, (values.text(zone.text) for zone in feature.iterchildren("{*}przeznaczenieWMPZP")))
    unit = fields[names.area].get("uom") if names.area in fields else None
    return SoldObject(
        ref,
        names.kind,
        cadastral_id=_text(fields, names.id),
        use=rcn_codes.USES[names.kind].word(_text(fields, names.use)),
        zoning=";".join(zones) or None,
        area=values.number(_text(fields, names.area), "the area"),
        area_unit=unit and values.folded(unit),
        price=values.money(_text(fields, names.price), "the price"),
        srid=srid if geom else None,
        geom=geom,
    )


def _text(fields: dict[str, Element], name: str) -> str | None:
    return values.text(fields[name].text) if name in fields else None


def _record(ref: str, feature: Element, fields: dict[str, Element], options: ReadOptions) -> Record:
    def field(name: str) -> str | None:
        return _text(fields, name)

    match local_name(feature.tag):
        case "RCN_Transakcja":
            identity = {local_name(each.tag): each for each in [*feature.iter("{*}lokalnyId", "{*}wersjaId")][::-1]}
            if not (source_id := _text(identity, "lokalnyId")):
                raise BadFeatureError("the transaction has no lokalnyId")
            return Transaction(
                ref,
                source_id,
                "gml",
                version=values.version(_text(identity, "wersjaId")),
                kind=rcn_codes.TRANSACTION_KIND.word(field("rodzajTransakcji")),
                market=rcn_codes.MARKET.word(field("rodzajRynku")),
                seller=rcn_codes.PARTY.word(field("stronaSprzedajaca")),
                buyer=rcn_codes.PARTY.word(field("stronaKupujaca")),
                price=values.money(field("cenaTransakcjiBrutto"), "the price"),
                vat=values.money(field("kwotaPodatkuVAT"), "the VAT"),
            )
        case "RCN_Dokument":
            # tworcaDokumentu, the notary's name, is personal data and is never read.
            return Deed(ref, field("oznaczenieDokumentu"), *values.deed_date(field("dataSporzadzeniaDokumentu")))
        case "RCN_Nieruchomosc":
            return Property(
                ref,
                rcn_codes.PROPERTY_KIND.word(field("rodzajNieruchomosci")),
                rcn_codes.RIGHT.word(field("rodzajPrawaDoNieruchomosci")),
                share=field("udzialWPrawieDoNieruchomosci"),
                price=values.money(field("cenaNieruchomosciBrutto"), "the price"),
                vat=values.money(field("kwotaPodatkuVAT"), "the VAT"),
                land_area=values.number(field("polePowierzchniNieruchomosciGruntowej"), "the land area"),
            )
        case "RCN_Adres":
            return Address(ref, field("miejscowosc"), field("ulica"), field("numerPorzadkowy"))
        case name:
            return _sold_object(ref, feature, OBJECTS[name], fields, options)


def _name(feature: Element) -> str | None:
    own_id = next(feature.iter("{*}lokalnyId", *(f"{{*}}{names.id}" for names in OBJECTS.values())), None)
    return (None if own_id is None else values.text(own_id.text)) or gml_id(feature)


def read_rcn_gml(member: Member, options: ReadOptions) -> Iterator[Record]:
    unnamed = 0

    def read(feature: Element) -> Iterator[Record]:
        nonlocal unnamed
        ref = gml_id(feature) or f"unnamed {member.piece}.{(unnamed := unnamed + 1)}"
        # A feature written inside its owner ends first. Leaving a link behind makes both forms alike.
        if (owner := feature.getparent()) is not None and local_name(owner.tag) in ROLES:
            owner.set(HREF, ref)
        children = [(local_name(child.tag), child) for child in feature[:]]
        yield _record(ref, feature, dict(children), options)
        for name, child in children:
            if (role := ROLES.get(name)) and (target := child.get(HREF)):
                yield Link(ref, role, target.strip().lstrip("#"))

    return read_each(xml_stream.features(member, FEATURES), read, _name)
