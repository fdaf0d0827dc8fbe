"""Generates a city's file of the national price register, `1261_transakcje_ceny.gpkg.zip`, and the next day's.

No real file was at hand. The tables and columns follow GUGiK's specification, and the rest is assumed:

- The mix is that of Łódź's GML of 3,067 deeds. A deed has 1.2 properties, of which 83% are flats. Each flat repeats
  the 2.9 buildings and 2.5 parcels of its estate, and an estate has about 15 flats sold.
- As in Łódź, a building has 11 vertices at the median and 20 on average, and a parcel 8 and 10.
- 44% of sales have no geometry, as with the country's premises. Here these are the older ones, with all their objects.
- Coordinates fill their doubles, as reprojected ones do, and a deed's rows lie together. Both decide how well it zips.

A deed then takes 1.1 kB zipped, so 302 MB holds 275,000. As a check, Kraków's GML is reported to be 2 GB, which at
Łódź's 9.2 kB for each deed is 220,000.
"""

import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyogrio
import shapely

KRAKOW_MB = 302
COUNTY = "1261"
FILE_NAME = f"{COUNTY}_transakcje_ceny.gpkg"
CENTRE_M = (567_000, 244_000)
LAST_DAY = np.datetime64("2025-11-30")
SEED = 11

# Measured on this generator's own files.
ZIPPED_BYTES_PER_DEED = 1100
NEW_DEEDS_SHARE = 0.001
NO_GEOMETRY_SHARE = 0.44
SECOND_PROPERTY_SHARE = 0.2
FLAT, HOUSE, LAND = range(3)
KIND_SHARES = (0.83, 0.06, 0.11)
FLATS_PER_ESTATE = 15
# How many buildings, or parcels, an estate has, and how often.
OBJECT_COUNTS = (1, 2, 3, 4, 8, 14)
BUILDING_COUNT_SHARES = (0.38, 0.26, 0.14, 0.10, 0.08, 0.04)
PARCEL_COUNT_SHARES = (0.45, 0.28, 0.08, 0.11, 0.05, 0.03)
SITE_M, OBJECT_SPACING_M = 200, 48

Columns = dict[str, pa.Array]


class Properties(NamedTuple):
    """One item in each array for each property sold. A site is an estate, or the land of one house or plot."""

    deed: np.ndarray
    kind: np.ndarray
    site: np.ndarray
    area_m2: np.ndarray
    price: np.ndarray
    is_drawn: np.ndarray


class Objects(NamedTuple):
    """The buildings, or the parcels, of all sites, in the order of the sites."""

    count_on_site: np.ndarray
    place_on_site: np.ndarray
    outlines: np.ndarray


def _joined(*parts: str | np.ndarray | pa.Array) -> pa.Array:
    texts = [part if isinstance(part, str) else pc.cast(pa.array(part), pa.string()) for part in parts]
    return pc.binary_join_element_wise(*texts, "")


def _named(codes: np.ndarray, *names: str | None) -> pa.Array:
    return pa.array(names, pa.string()).take(codes.astype(int))


def _places_in_groups(sizes: np.ndarray) -> np.ndarray:
    """0, 1, 2, 0, 1 for groups of three and two."""
    return np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)


def _properties(random: np.random.Generator, deed_count: int) -> Properties:
    deed = np.repeat(np.arange(deed_count), 1 + (random.random(deed_count) < SECOND_PROPERTY_SHARE))
    kind = random.choice(3, len(deed), p=KIND_SHARES)
    estate_count = (kind == FLAT).sum() // FLATS_PER_ESTATE + 1
    site = np.where(kind == FLAT, random.integers(estate_count, size=len(deed)), estate_count + np.cumsum(kind != FLAT))
    area_m2 = (np.array([50, 140, 900])[kind] * random.lognormal(0, 0.3, len(deed))).round(2)
    price_per_m2 = np.array([9000, 6000, 400])[kind] * random.lognormal(0, 0.2, len(deed)) * (0.5 + deed / deed_count)
    is_drawn = deed >= NO_GEOMETRY_SHARE * deed_count
    return Properties(deed, kind, site, area_m2, (area_m2 * price_per_m2).round(-2), is_drawn)


def _site_corners_m(random: np.random.Generator, is_estate: np.ndarray) -> np.ndarray:
    """Each estate has a square of a grid to itself, and sixteen other sites share one."""
    slot = np.where(is_estate, np.arange(len(is_estate)) * 16, is_estate.sum() * 15 + np.arange(len(is_estate)))
    square, place = np.divmod(slot, 16)
    side = int(np.sqrt(square.max())) + 1
    grid = np.column_stack(np.divmod(random.permutation(side**2)[square], side)) - side / 2
    return CENTRE_M + grid * SITE_M + np.column_stack(np.divmod(place, 4)) * OBJECT_SPACING_M


def _objects(
    random: np.random.Generator,
    corners_m: np.ndarray,
    count_on_site: np.ndarray,
    radius_on_site_m: np.ndarray,
    vertices: tuple[float, float],
) -> Objects:
    """Outlines that never cross themselves, with the given median and mean number of vertices."""
    site, place = np.repeat(np.arange(len(corners_m)), count_on_site), _places_in_groups(count_on_site)
    centres_m = corners_m[site] + np.column_stack(np.divmod(place, 4)) * OBJECT_SPACING_M
    median, mean = vertices
    drawn = random.lognormal(np.log(median), np.sqrt(2 * np.log(mean / median)), len(site))
    # The ring's last vertex repeats its first.
    corner_counts = drawn.round().clip(5, 400).astype(int) - 1
    ring = np.repeat(np.arange(len(site)), corner_counts)
    angles_rad = 2 * np.pi * (_places_in_groups(corner_counts) + random.random(len(ring)) / 2) / corner_counts[ring]
    radii_m = radius_on_site_m[site][ring] * random.uniform(0.85, 1, len(ring))
    points_m = centres_m[ring] + np.column_stack([np.cos(angles_rad), np.sin(angles_rad)]) * radii_m[:, None]
    outlines = shapely.polygons(shapely.linearrings(points_m, indices=ring))
    # Real tables mix the two types.
    outlines[::20] = shapely.multipolygons(outlines[::20, None])
    return Objects(count_on_site, place, outlines)


def _sale_columns(random: np.random.Generator, sold: Properties) -> Columns:
    """What all three tables repeat, with one item for each property."""
    deed, count = sold.deed, sold.deed[-1] + 1
    ids = pa.array(
        str(uuid.UUID(bytes=each.tobytes(), version=4))
        for each in random.integers(256, size=(count, 16), dtype="uint8")
    )
    days = LAST_DAY - ((1 - deed / count) * 15 * 365).astype("timedelta64[D]")
    entered_after = random.integers(86_400, 40 * 86_400, count).astype("timedelta64[s]")
    is_primary = (random.random(count) < 0.4)[deed]
    nothing = pa.nulls(len(deed), pa.string())
    return {
        "serwis_rcn": nothing,
        "teryt": pa.repeat(COUNTY, len(deed)),
        "tran_przestrzen_nazw": pa.repeat("PL.PZGiK.9999.RCN", len(deed)),
        "tran_lokalny_id_iip": ids.take(deed),
        "tran_wersja_id": _joined(np.datetime_as_string(days + entered_after[deed])),
        "tran_oznaczenie_trans": _joined("RCN_T_", deed),
        "tran_rodzaj_trans": _named((random.random(count) < 0.03)[deed], "wolnyRynek", "sprzedazZBonifikata"),
        "tran_rodzaj_rynku": _named(is_primary, "rynekWtorny", "rynekPierwotny"),
        "tran_sprzedajacy": _named(is_primary, "osobaFizyczna", "osobaPrawna"),
        "tran_kupujacy": _named((random.random(count) < 0.1)[deed], "osobaFizyczna", "osobaPrawna"),
        "tran_cena_brutto": pa.array(np.bincount(deed, sold.price)[deed]),
        "tran_vat": pa.nulls(len(deed), pa.float64()),
        "dok_oznaczenie": _joined(
            "REP. A ", random.integers(1, 20_000, count)[deed], "/", days.astype("M8[Y]").astype(str)
        ),
        "dok_data": pa.array(days.astype("datetime64[ms]"), pa.timestamp("ms", "UTC")),
        "dok_tworca": _joined("NOTARIUSZ ", random.integers(200, size=count)[deed]),
        "nier_rodzaj": _named(
            sold.kind, "nieruchomoscLokalowa", "nieruchomoscGruntowaZabudowana", "nieruchomoscGruntowaNiezabudowana"
        ),
        "nier_prawo": _named(sold.kind == FLAT, "wlasnoscNieruchomosciGruntowej", "wlasnoscLokaluWrazZPrawemZwiazanym"),
        "nier_udzial": pa.repeat("1/1", len(deed)),
        "nier_pow_gruntu": pa.array(random.uniform(0.05, 0.3, sold.site.max() + 1).round(4)[sold.site]),
        "nier_cena_brutto": pa.array(sold.price),
        "nier_vat": pa.nulls(len(deed), pa.float64()),
        "nier_opis": nothing,
    }


def _address(site: np.ndarray) -> pa.Array:
    return _joined("MSC:Kraków;UL:ulica Przykładowa ", site // 60, ";NR_PORZ:", site % 60 + 1)


def _cadastral_id(site: np.ndarray, place: np.ndarray, *endings: str | np.ndarray) -> pa.Array:
    return _joined(f"{COUNTY}02_9.", 1000 + site // 900, ".", site % 900 + 1, "/", place + 1, *endings)


def _rows_of(sold: Properties, objects: Objects) -> tuple[np.ndarray, np.ndarray]:
    """Each row's property, and its object. A property has a row for each object on its site."""
    counts = objects.count_on_site[sold.site]
    first_on_site = objects.count_on_site.cumsum() - objects.count_on_site
    row_property = np.repeat(np.arange(len(counts)), counts)
    return row_property, first_on_site[sold.site][row_property] + _places_in_groups(counts)


def _geometry(shapes: np.ndarray, row_shape: np.ndarray, is_drawn: np.ndarray) -> pa.Array:
    return pa.array(shapely.to_wkb(shapes), pa.binary()).take(pa.array(row_shape, mask=~is_drawn))


def _building_rows(random: np.random.Generator, sold: Properties, buildings: Objects) -> tuple[np.ndarray, Columns]:
    row_property, building = _rows_of(sold, buildings)
    site, place = sold.site[row_property], buildings.place_on_site[building]
    states_area = (sold.kind[row_property] == HOUSE) & (random.random(len(site)) < 0.19)
    return row_property, {
        "bud_id_budynku": _cadastral_id(site, place, ".1_BUD"),
        "bud_rodzaj": _named(place > 2, "mieszkalny", "pozostaleNiemieszkalne"),
        "bud_pow_uzyt": pa.array(sold.area_m2[row_property], mask=~states_area),
        "bud_cena_brutto": pa.nulls(len(site), pa.float64()),
        "bud_vat": pa.nulls(len(site), pa.float64()),
        "bud_info": pa.nulls(len(site), pa.string()),
        "bud_adres": _address(site),
        "geometry": _geometry(buildings.outlines, building, sold.is_drawn[row_property]),
    }


def _parcel_rows(sold: Properties, parcels: Objects) -> tuple[np.ndarray, Columns]:
    row_property, parcel = _rows_of(sold, parcels)
    site, place = sold.site[row_property], parcels.place_on_site[parcel]
    return row_property, {
        "dzi_id_dzialki": _cadastral_id(site, place),
        "dzi_nr_dzialki": _joined(site % 900 + 1, "/", place + 1),
        "dzi_przezn_wmpzp": _named(site % 3, None, "brakMPZPLubWZ", "budownictwoMieszkanioweWielorodzinne"),
        "dzi_pow_ewid": pa.array((shapely.area(parcels.outlines) / 10_000).round(4)[parcel]),
        "dzi_sposob_uzyt": pa.repeat("gruntyZabudowaneIZurbanizowane", len(site)),
        "dzi_cena_brutto": pa.nulls(len(site), pa.float64()),
        "dzi_vat": pa.nulls(len(site), pa.float64()),
        "dzi_info": pa.nulls(len(site), pa.string()),
        "dzi_adres": _address(site),
        "geometry": _geometry(parcels.outlines, parcel, sold.is_drawn[row_property]),
    }


def _flat_rows(random: np.random.Generator, sold: Properties, corners_m: np.ndarray) -> tuple[np.ndarray, Columns]:
    flats = np.flatnonzero(sold.kind == FLAT)
    site = sold.site[flats]
    return flats, {
        "lok_id_lokalu": _cadastral_id(site, np.zeros_like(site), ".1_BUD.", flats % 997 + 1, "_LOK"),
        "lok_funkcja": pa.repeat("mieszkalna", len(site)),
        "lok_liczba_izb": pa.array(np.ceil(sold.area_m2[flats] / 20).astype("int32")),
        "lok_nr_kond": pa.array(random.integers(1, 9, len(site), dtype="int32")),
        "lok_pow_uzyt": pa.array(sold.area_m2[flats]),
        "lok_pow_przyn": pa.array(random.uniform(2, 9, len(site)).round(2), mask=random.random(len(site)) < 0.7),
        "lok_cena_brutto": pa.array(sold.price[flats]),
        "lok_vat": pa.nulls(len(site), pa.float64()),
        "lok_info": pa.nulls(len(site), pa.string()),
        "lok_adres": _address(site),
        "geometry": _geometry(shapely.points(corners_m), site, sold.is_drawn[flats]),
    }


def _tables(deed_count: int) -> dict[str, pa.Table]:
    """The three tables, oldest deed first, with each row's `deed` number as one more column."""
    random = np.random.default_rng(SEED)
    sold = _properties(random, deed_count)
    site_kind = np.full(sold.site.max() + 1, FLAT)
    site_kind[sold.site] = sold.kind
    is_estate = site_kind == FLAT
    corners_m = _site_corners_m(random, is_estate)

    estate_buildings = random.choice(OBJECT_COUNTS, len(is_estate), p=BUILDING_COUNT_SHARES)
    estate_parcels = random.choice(OBJECT_COUNTS, len(is_estate), p=PARCEL_COUNT_SHARES)
    building_counts = np.where(is_estate, estate_buildings, site_kind == HOUSE)
    building_radii_m = np.where(is_estate, 18, random.uniform(6, 9, len(is_estate)))
    buildings = _objects(random, corners_m, building_counts, building_radii_m, vertices=(11, 20))
    parcel_radii_m = np.where(is_estate, 24, random.uniform(14, 24, len(is_estate)))
    parcels = _objects(random, corners_m, np.where(is_estate, estate_parcels, 1), parcel_radii_m, vertices=(8, 10))

    sales = pa.table({"deed": sold.deed, **_sale_columns(random, sold)})
    rows = {
        "transakcje_budynki": _building_rows(random, sold, buildings),
        "transakcje_dzialki": _parcel_rows(sold, parcels),
        "transakcje_lokale": _flat_rows(random, sold, corners_m),
    }
    return {name: _beside(sales.take(row_property), columns) for name, (row_property, columns) in rows.items()}


def _beside(table: pa.Table, columns: Columns) -> pa.Table:
    return pa.table([*table.columns, *columns.values()], [*table.column_names, *columns])


def _write(folder: Path, tables: dict[str, pa.Table], deed_count: int, first_gid: int) -> None:
    """The first `deed_count` deeds."""
    folder.mkdir(parents=True)
    package = folder / FILE_NAME
    for name, table in tables.items():
        row_count = int(np.searchsorted(table["deed"].to_numpy(), deed_count))
        rows = table.slice(0, row_count).set_column(0, "gid", pa.array(first_gid + np.arange(row_count)))
        pyogrio.write_arrow(rows, package, name, geometry_name="geometry", geometry_type="Unknown", crs="EPSG:2180")
    with zipfile.ZipFile(folder / f"{FILE_NAME}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(package, FILE_NAME)
    package.unlink()


def new_deed_count(deed_count: int) -> int:
    return max(1, round(deed_count * NEW_DEEDS_SHARE))


def write_two_days(folder: Path, zipped_mb: float = KRAKOW_MB) -> None:
    """Writes a file in each of `today/` and `tomorrow/`. The second has 0.1% more deeds, and every `gid` is new."""
    today_count = round(zipped_mb * 1e6 / ZIPPED_BYTES_PER_DEED)
    tomorrow_count = today_count + new_deed_count(today_count)
    tables = _tables(tomorrow_count)
    with ThreadPoolExecutor() as writers:
        today = writers.submit(_write, folder / "today", tables, today_count, first_gid=1)
        _write(folder / "tomorrow", tables, tomorrow_count, first_gid=64_000_001)
        today.result()
