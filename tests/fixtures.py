"""Small files in the official formats."""

import uuid
import zipfile
from dataclasses import replace
from datetime import date

import pyarrow
import pyogrio
import shapely
from pyproj import Transformer

from metraz.demo import land, official_files
from metraz.demo.market import Premises, Sale, SoldProperty
from metraz.demo.town import CENTRE, COUNTY, Building, rectangle

TODAY = date(2025, 12, 1)
EDITION = f"PL.PZGiK.999.{COUNTY}__OT_BUBD_A.xml"
_TO_DEGREES = Transformer.from_crs(2180, 4326, always_xy=True)


def house(number, /, **facts):
    """12 m by 9 m, on a plot of 600 m², in a row along the x axis."""
    centre = facts.pop("centre", CENTRE + 40 * number)
    plain = Building(
        str(uuid.UUID(int=0xABCDEF << 64 | number)).upper(),
        centre,
        cadastral_id=f"{COUNTY}01_1.0001.{number}_BUD",
        plot=rectangle(centre, 20, 30),
        number=number,
    )
    return replace(plain, **facts)


def sale(building, price=800_000, *, stated=None, sold=None, **facts):
    sold = replace(SoldProperty(building, building.plot, price, stated_area_m2=stated), **(sold or {}))
    return replace(Sale(f"sale-of-{building.number}", date(2025, 6, 1), price, (sold,)), **facts)


def block(number, /, **facts):
    """Of flats: 40 m by 12 m, in a row north of the houses."""
    plain = {"centre": CENTRE + 200j + 80 * number, "length_m": 40, "width_m": 12, "recorded_storeys": 5}
    high = {"eaves_m": 15, "ridge_m": 15, "roof_type": "flat", "function": "budynek wielorodzinny", "street": "Długa"}
    return house(500 + number, **plain | high | {"number": number} | facts)


def flat(building, number, area_m2=50, price=None, **facts):
    """As a property. `price` is the property's."""
    return SoldProperty(building, None, price, kind=4, right=3, premises=(Premises(area_m2, number, **facts),))


def bare(number, price=None, length_m=36, width_m=25, **facts):
    """Land as a property, in a row south of the houses."""
    ring = rectangle(facts.pop("centre", CENTRE - 300j + 200 * number), length_m, width_m)
    return SoldProperty(None, ring, price, kind=1, parcel_id=f"{COUNTY}01_1.0002.{number}", **{"land_use": 3} | facts)


def deed(name, total, *properties, sold_on=date(2025, 6, 1), **facts):
    return Sale(str(name), sold_on, total, properties, **facts)


def write(path, parts):
    path.write_text("".join(parts), encoding="utf-8")
    return path


def bdot10k(folder, buildings, name="buildings.xml"):
    return write(folder / name, official_files.bdot10k_gml(buildings))


def citygml(folder, buildings, lod, name=None):
    return write(folder / (name or f"lod{lod}.gml"), official_files.citygml(buildings, lod, COUNTY))


def rcn(folder, sales, name="rcn.gml"):
    return write(folder / name, official_files.rcn_gml(sales))


def polygon(ring):
    return shapely.Polygon([(point.real, point.imag) for point in ring])


def layer(path, features, name=None):
    """A user's own polygons, from pairs of a building and its columns. A named layer is added to the file."""
    table = pyarrow.Table.from_pylist([{**columns, "geom": polygon(home.outline).wkb} for home, columns in features])
    if not name:
        path.unlink(missing_ok=True)
    pyogrio.write_arrow(table, path, name, geometry_name="geom", geometry_type="Polygon", crs="EPSG:2180")
    return path


def row(place, sold_on="2025-06-01", price=800_000, **cells):
    """Of a user's own table. `place` is in EPSG:2180."""
    lon, lat = _TO_DEGREES.transform(place.real, place.imag)
    return {"sold_on": sold_on, "price": price, "lon": round(lon, 7), "lat": round(lat, 7), **cells}


def sales_csv(path, rows):
    names = list(dict.fromkeys(name for each in [row(CENTRE), *rows] for name in each))
    lines = [names, *([str(each.get(name, "")) for name in names] for each in rows)]
    return write(path, (";".join(line) + "\n" for line in lines))


def edit(path, old, new, count=1):
    text = path.read_text(encoding="utf-8")
    assert old in text
    return write(path, text.replace(old, new, count))


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def pretend_release_changed(metraz, *stages):
    """As if the database were from a release in which these stages of deriving had other code."""
    metraz.db.execute("update metraz.installation set fingerprint = 'earlier'")
    metraz.db.execute("update metraz.derived_by set digest = 'earlier' where stage = any (%s)", [list(stages)])


def prg(folder, homes, places=None, name=f"{COUNTY}_PRG.zip", county=COUNTY, **facts):
    """A county's address points: in each home's middle, unless `places` gives another by its number."""
    points = [land.AddressPoint(home, (places or {}).get(home.number, home.centre)) for home in homes]
    return land.write_prg(folder / name, county, land.address_features(points, county, **facts), [])


def egib(folder, on_parcels, buildings=(), name=f"{COUNTY}.gpkg.zip"):
    """A county's cadastre: the parcel of each of `on_parcels`, and the buildings."""
    return land.write_egib(folder / name, COUNTY, land.parcel_features(on_parcels), land.building_features(buildings))
