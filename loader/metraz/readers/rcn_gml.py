"""A county's price register as GML, schema 1.4 or 1.5. Links point both ways, so they are joined in SQL."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute

from metraz.errors import CrsError, Reason
from metraz.readers import gml, rcn_codes, values, xml_stream
from metraz.readers.batches import Batch, batch_of
from metraz.readers.elements import Elements
from metraz.readers.groups import NONE, Column, Indices, as_flags, null_unless
from metraz.readers.members import Member
from metraz.readers.reading import Reading, ReadOptions
from metraz.readers.records import Address, Deed, Link, Property, SoldObject, Transaction
from metraz.readers.shapes import shapes_apart
from metraz.readers.verdicts import Verdicts
from metraz.readers.xml_stream import HREF, Opening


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
ID_NAMES = ("lokalnyId", *(names.id for names in OBJECTS.values()))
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


class _Features:
    """Those of one name in a batch. `batch_name` tells the batch from the file's others."""

    def __init__(self, elements: Elements, name: str, batch_name: str) -> None:
        self.elements, self.batch_name = elements, batch_name
        self.rows = elements.named(name)
        self.verdicts = Verdicts(len(self.rows))
        self.refs = self._refs_of(self.rows)

    def _refs_of(self, rows: Indices) -> Column:
        ids = self.elements.gml_ids(rows)
        if not ids.null_count:
            return ids
        return pyarrow.compute.coalesce(ids, pyarrow.array([f"unnamed {self.batch_name}.{row}" for row in rows]))

    def field(self, name: str, rule: Callable[[Any], Any], gives: Any = str) -> Column:
        return self.verdicts.read(self.elements.texts(self.elements.child(self.rows, name)), rule, gives)

    def text(self, name: str) -> Column:
        return self.verdicts.texts(self.elements.texts(self.elements.child(self.rows, name)))

    def inner_field(self, name: str, rule: Callable[[Any], Any] = values.text, gives: Any = str) -> Column:
        return self.verdicts.read(self.elements.texts(self.elements.descendant(self.rows, name)), rule, gives)

    def _links(self) -> Batch:
        elements = self.elements
        links, owners = elements.children(self.rows, *ROLES)
        # A feature may be written inside its owner, in place of a link.
        targets = pyarrow.compute.coalesce(
            self._inline_refs(links), pyarrow.compute.ascii_trim(elements.attributes(links, HREF), "# \t\r\n")
        )
        roles = elements.by_name(links, ROLES, "")
        found = batch_of(Link, len(links), owner=self.refs.take(owners), role=roles, target=targets)
        has_target = as_flags(pyarrow.compute.not_equal(targets, ""))
        return Batch(Link, found.columns.filter(has_target & self.verdicts.is_sound[owners]))

    def _inline_refs(self, links: Indices) -> Column:
        is_inline = ~self.elements.is_empty(links)
        none = pyarrow.nulls(len(links), pyarrow.string())
        return pyarrow.compute.replace_with_mask(none, is_inline, self._refs_of(links[is_inline] + 1))

    def _name(self, feature: int) -> str:
        own_id = next(self.elements.at[self.rows[feature]].iter(*(f"{{*}}{name}" for name in ID_NAMES)), None)
        return (None if own_id is None else values.text(own_id.text)) or self.refs[feature].as_py()

    def batches(self, kind: Any, /, **fields: Any) -> Iterator[Batch]:
        yield self.verdicts.accepted(kind, ref=self.refs, **fields)
        yield self._links()
        yield from self.verdicts.rejections(self._name)


def _transactions(each: _Features) -> Iterator[Batch]:
    source_ids = each.inner_field("lokalnyId")
    each.verdicts.reject(as_flags(source_ids.is_null()), Reason.NO_ID, "the transaction has no lokalnyId")
    return each.batches(
        Transaction,
        source_id=source_ids,
        origin="gml",
        version=each.inner_field("wersjaId", values.version, datetime),
        kind=each.field("rodzajTransakcji", rcn_codes.TRANSACTION_KIND.word),
        market=each.field("rodzajRynku", rcn_codes.MARKET.word),
        seller=each.field("stronaSprzedajaca", rcn_codes.PARTY.word),
        buyer=each.field("stronaKupujaca", rcn_codes.PARTY.word),
        price=each.field("cenaTransakcjiBrutto", values.price, Decimal),
        vat=each.field("kwotaPodatkuVAT", values.vat, Decimal),
    )


def _deeds(each: _Features) -> Iterator[Batch]:
    """tworcaDokumentu, the notary's name, is personal data and is never kept."""
    return each.batches(
        Deed,
        number=each.text("oznaczenieDokumentu"),
        sold_on=each.field("dataSporzadzeniaDokumentu", values.deed_date, date),
        unreadable_date=each.field("dataSporzadzeniaDokumentu", values.unreadable_date),
    )


def _properties(each: _Features) -> Iterator[Batch]:
    return each.batches(
        Property,
        kind=each.field("rodzajNieruchomosci", rcn_codes.PROPERTY_KIND.word),
        property_right=each.field("rodzajPrawaDoNieruchomosci", rcn_codes.RIGHT.word),
        share=each.text("udzialWPrawieDoNieruchomosci"),
        price=each.field("cenaNieruchomosciBrutto", values.price, Decimal),
        vat=each.field("kwotaPodatkuVAT", values.vat, Decimal),
        land_area=each.field("polePowierzchniNieruchomosciGruntowej", values.land_area, float),
    )


def _addresses(each: _Features) -> Iterator[Batch]:
    return each.batches(
        Address, town=each.text("miejscowosc"), street=each.text("ulica"), house_number=each.text("numerPorzadkowy")
    )


def _zoning(written: str) -> str | None:
    return ";".join(filter(None, map(values.text, written.split(";")))) or None


def _of_premises(each: _Features) -> dict[str, Column]:
    return {
        "rooms": each.field("liczbaIzb", values.rooms, int),
        "floor": each.field("nrKondygnacji", values.floor, int),
        "ancillary_area_m2": each.field("powUzytkowaPomieszczenPrzynal", values.ancillary_area, float),
    }


def _sold_objects(each: _Features, names: ObjectNames, options: ReadOptions) -> Iterator[Batch]:
    elements, verdicts = each.elements, each.verdicts
    outlines = elements.child(each.rows, "geometria")
    is_outlined = elements.descendant(outlines, *gml.POSITION_NAMES) != NONE
    holders = np.where(is_outlined, outlines, elements.child(each.rows, "georeferencja"))
    wkb, srs_names = gml.plan_geometries(elements, holders, verdicts, northing_first=True)
    wkb, srids = null_unless(verdicts.is_sound, wkb), verdicts.read(srs_names, options.srid, int)
    if srids.filter(wkb.is_valid()).null_count:
        raise CrsError("has geometry with no srsName. Give its EPSG code with --source-crs.")
    shape_refs, shapes = shapes_apart(wkb, srids)
    yield shapes

    zones = elements.joined_texts(*elements.children(each.rows, "przeznaczenieWMPZP"), verdicts.count, ";")
    units = elements.attributes(elements.child(each.rows, names.area), "uom")
    yield from each.batches(
        SoldObject,
        kind=names.kind,
        cadastral_id=each.text(names.id),
        use=each.field(names.use, rcn_codes.USES[names.kind].word),
        zoning=verdicts.read(zones, _zoning),
        area=each.field(names.area, values.area, float),
        area_unit=verdicts.read(units, lambda unit: unit and values.folded(unit)),
        price=each.field(names.price, values.price, Decimal),
        shape_ref=shape_refs,
        **(_of_premises(each) if names.kind == "premises" else {}),
    )


def read_rcn_gml(member: Member, options: ReadOptions) -> Iterator[Batch]:
    for number, batch in enumerate(xml_stream.feature_batches(member, FEATURES)):
        yield from _read_batch(Elements(batch), f"{member.piece}.{number}", options)


def _read_batch(elements: Elements, batch_name: str, options: ReadOptions) -> Iterator[Batch]:
    named = partial(_Features, elements, batch_name=batch_name)
    yield from _transactions(named("RCN_Transakcja"))
    yield from _deeds(named("RCN_Dokument"))
    yield from _properties(named("RCN_Nieruchomosc"))
    yield from _addresses(named("RCN_Adres"))
    for name, names in OBJECTS.items():
        yield from _sold_objects(named(name), names, options)


def xml_reading(member: Member, opening: Opening, options: ReadOptions) -> Reading | None:
    has_features = any(name.startswith("RCN_") for name in opening.names)
    if not has_features and not re.search("rejestrcen|schemas/rcn", opening.namespaces):
        return None
    return Reading(member.name, "RCN GML", "rcn", read_rcn_gml(member, options), read_piece=read_rcn_gml)
