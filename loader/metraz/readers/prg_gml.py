"""PRG's addresses as GML, in the schemas of 2012 and 2021. A link may point forward, so links are joined in SQL."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow.compute

from metraz.errors import Reason
from metraz.readers import gml, prg, values, xml_stream
from metraz.readers.batches import Batch, batch_of
from metraz.readers.elements import Elements
from metraz.readers.groups import NONE, Column, Indices, as_flags, first_of, null_unless
from metraz.readers.members import Member
from metraz.readers.reading import Reading, ReadOptions
from metraz.readers.records import AddressPoint, PlaceName, Street
from metraz.readers.verdicts import Verdicts
from metraz.readers.xml_stream import HREF, Opening

POINTS = ("AD_PunktAdresowy", "PRG_PunktAdresowy")
STREETS = ("AD_UlicaPlac", "PRG_UlicaNazwa")
# What gives a point its county: its locality, or in the 2012 schema its units of government.
AREAS = ("AD_Miejscowosc", "PRG_JednostkaAdministracyjnaNazwa")
NAMESPACES = re.compile("schemas/prgad|panstwowyRejestrGranicAdresy")
# The `rodzaj` of a locality that is one of Warsaw's districts.
WARSAW_DISTRICT = "95"
# In the 2012 schema, a point lists its country, voivodeship, county and commune, in that order.
COUNTY_PLACE, COMMUNE_PLACE = 2, 3


class _Features:
    """Those of some names in a batch."""

    def __init__(self, elements: Elements, names: tuple[str, ...]) -> None:
        self.elements, self.rows = elements, elements.named(*names)
        self.verdicts = Verdicts(len(self.rows))

    def field(self, *names: str, rule: Callable[[Any], Any] = values.text, gives: Any = str) -> Column:
        """The first of these names, at any depth."""
        return self.verdicts.read(self.elements.texts(self.elements.descendant(self.rows, *names)), rule, gives)

    def nth_child(self, name: str, place: int) -> Indices:
        rows, owners = self.elements.children(self.rows, name)
        is_nth = np.arange(len(rows)) - np.searchsorted(owners, owners) == place
        return first_of(rows[is_nth], owners[is_nth], len(self.rows))

    def targets(self, links: Indices) -> Column:
        """A link is `#id`, or an address that ends in the id."""
        return pyarrow.compute.replace_substring_regex(self.elements.attributes(links, HREF), "^.*[#/]", "")

    def link(self, name: str) -> Column:
        return self.targets(self.elements.child(self.rows, name))

    def identity(self) -> dict[str, Column]:
        has_ended = as_flags(self.field("koniecWersjiObiektu", rule=values.version, gives=datetime).is_valid())
        self.verdicts.reject(has_ended, Reason.ENDED, "this version of it has ended")
        source_ids = self.verdicts.texts(self.elements.texts(self.elements.descendant(self.rows, "lokalnyId")))
        return {"source_id": source_ids, "version": self.field("wersjaId", rule=values.version, gives=datetime)}

    def geometry(self, options: ReadOptions, *names: str, with_lines: bool = False) -> dict[str, Column]:
        holders = self.elements.child(self.rows, *names)
        wkb, srs_names = gml.plan_geometries(
            self.elements, holders, self.verdicts, northing_first=None, with_lines=with_lines
        )
        return {"geom": wkb, "srid": options.polish_srids(srs_names, None, self.verdicts)}

    def batches(self, kind: Any, /, **fields: Any) -> Iterator[Batch]:
        yield self.verdicts.accepted(kind, **fields)
        names = pyarrow.compute.coalesce(fields["source_id"], self.elements.gml_ids(self.rows))
        yield from self.verdicts.rejections(lambda feature: names[feature].as_py())


def _points(each: _Features, options: ReadOptions) -> Iterator[Batch]:
    identity, drawn = each.identity(), each.geometry(options, "georeferencja", "pozycja")
    house_numbers = each.field("numerPorzadkowy")
    prg.reject_incomplete(drawn["geom"], {"house number": house_numbers}, each.verdicts)
    communes = each.elements.texts(each.nth_child("jednostkaAdmnistracyjna", COMMUNE_PLACE))
    county_links = each.targets(each.nth_child("komponent", COUNTY_PLACE))
    return each.batches(
        AddressPoint,
        **identity,
        **drawn,
        house_number=house_numbers,
        postcode=each.field("kodPocztowy", rule=prg.postcode),
        commune=each.verdicts.read(communes, values.text),
        town=each.field("miejscowosc"),
        street=each.field("ulica", rule=prg.street_name),
        town_ref=pyarrow.compute.coalesce(each.link("miejscowosc"), county_links),
        street_ref=each.link("ulica2"),
    )


def _street_names(each: _Features) -> Column:
    """The 2012 schema has only the parts of a name."""
    parts = (each.field(name) for name in ("przedrostek1Czesc", "przedrostek2Czesc", "nazwaCzesc", "nazwaGlownaCzesc"))
    joined = pyarrow.compute.binary_join_element_wise(*(part.fill_null("") for part in parts), " ")
    written = pyarrow.compute.coalesce(each.field("nazwaPelna"), joined)
    return each.verdicts.read(pyarrow.compute.replace_substring_regex(written, " +", " "), prg.street_name)


def _streets(each: _Features, options: ReadOptions) -> Iterator[Batch]:
    names = _street_names(each)
    yield batch_of(PlaceName, len(names), ref=each.elements.gml_ids(each.rows), name=names)
    identity, drawn = each.identity(), each.geometry(options, "geometria", with_lines=True)
    prg.reject_incomplete(drawn["geom"], {"name": names}, each.verdicts)
    yield from each.batches(Street, **identity, **drawn, name=names, town_ref=each.link("miejsce"))


def _areas(each: _Features) -> Batch:
    is_in_warsaw = as_flags(pyarrow.compute.equal(each.field("rodzaj"), WARSAW_DISTRICT))
    names = pyarrow.compute.if_else(is_in_warsaw, "Warszawa", each.field("nazwa"))
    return batch_of(
        PlaceName,
        len(names),
        ref=each.elements.gml_ids(each.rows),
        name=null_unless(each.elements.child(each.rows, "poziom") == NONE, names),
        county=each.field("TERYTGminy", "idTERYT", rule=prg.county_of_unit),
    )


def read_gml(member: Member, options: ReadOptions) -> Iterator[Batch]:
    for batch in xml_stream.feature_batches(member, (*POINTS, *STREETS, *AREAS)):
        elements = Elements(batch)
        yield from _points(_Features(elements, POINTS), options)
        yield from _streets(_Features(elements, STREETS), options)
        yield _areas(_Features(elements, AREAS))


def xml_reading(member: Member, opening: Opening, options: ReadOptions) -> Reading | None:
    if not NAMESPACES.search(opening.namespaces):
        return None
    return Reading(member.name, "PRG GML", "prg", read_gml(member, options), read_piece=read_gml)
