"""Small files in the official formats."""

import uuid
import zipfile
from dataclasses import replace
from datetime import date

from metraz.demo import official_files
from metraz.demo.market import Sale, SoldProperty
from metraz.demo.town import CENTRE, COUNTY, Building, rectangle

TODAY = date(2025, 12, 1)
EDITION = f"PL.PZGiK.999.{COUNTY}__OT_BUBD_A.xml"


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


def write(path, parts):
    path.write_text("".join(parts), encoding="utf-8")
    return path


def bdot10k(folder, buildings, name="buildings.xml"):
    return write(folder / name, official_files.bdot10k_gml(buildings))


def citygml(folder, buildings, lod, name=None):
    return write(folder / (name or f"lod{lod}.gml"), official_files.citygml(buildings, lod, COUNTY))


def rcn(folder, sales, name="rcn.gml"):
    return write(folder / name, official_files.rcn_gml(sales))


def edit(path, old, new, count=1):
    text = path.read_text(encoding="utf-8")
    assert old in text
    return write(path, text.replace(old, new, count))


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path
