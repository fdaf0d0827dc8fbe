"""What a report file holds, gathered from the database, and the choice of its writer."""

import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

from metraz.comparables import Comparison, Sale
from metraz.db.connection import DEMO_DATABASE, Connection, rows, value
from metraz.errors import MetrazError
from metraz.houses import House
from metraz.reports.language import Language

# Each module has `write(report, path)`, and is imported only when it is needed.
WRITERS = {".html": "page", ".htm": "page", ".xlsx": "workbook", ".gpkg": "geopackage", ".csv": "sales_csv"}
LEFT_OUT_SHOWN = 20
MAP_BUILDINGS = 40_000

SALE_COLUMNS = (
    "sold_on town street distance_m plot_area_m2 usable_area_m2 usable_area_low_m2 usable_area_high_m2 "
    "usable_area_source estimate_basis norm storeys market price vat net_price price_per_m2 adjusted_price_per_m2 "
    "fabric_type"
)
# With a price and a date, these could name a buyer.
IDENTIFYING_COLUMNS = "house_number cadastral_id source_id"
HOUSE_COLUMNS = (
    "name town street plot_area_m2 covered_area_m2 storeys height_m height_source usable_area_m2 usable_area_low_m2 "
    "usable_area_high_m2 usable_area_source estimate_basis norm"
)


@dataclass(frozen=True)
class Report:
    db: Connection
    say: Language
    on_date: date
    house: House
    comparison: Comparison | None
    price: Sale | None
    with_house_numbers: bool

    @property
    def sales(self) -> list[Sale]:
        return self.comparison.comparables if self.comparison else []

    @property
    def is_generated(self) -> bool:
        return self.db.info.dbname == DEMO_DATABASE

    def place(self, sale: Sale) -> str:
        number = sale["house_number"] if self.with_house_numbers else None
        town = None if sale["street"] and sale["town"] == self.house.town else sale["town"]
        market = self.say("primary market") if sale["market"] == "primary" and not sale["left_out"] else None
        return ", ".join(filter(None, (town, " ".join(filter(None, (sale["street"], number))), market)))

    @property
    def house_place(self) -> str:
        house = self.house
        return (house.address if self.with_house_numbers else ", ".join(filter(None, (house.town, house.street)))) or ""

    def house_table(self) -> dict[str, list[Any]]:
        facts = {name: getattr(self.house, name) for name in HOUSE_COLUMNS.split()}
        return {name: [round(fact, 2) if isinstance(fact, float) else fact] for name, fact in facts.items()}

    def sales_table(self) -> dict[str, list[Any]]:
        names = SALE_COLUMNS.split() + (IDENTIFYING_COLUMNS.split() if self.with_house_numbers else [])
        return {
            "rank": list(range(1, len(self.sales) + 1)),
            **{name: [sale[name] for sale in self.sales] for name in names},
        }

    def datasets(self) -> list[dict[str, Any]]:
        """Those behind the house, the comparables and their buildings, each as fresh as its newest record of all."""
        return rows(
            self.db,
            """with buildings as (
                   select footprint_id, model_id from metraz.derived_buildings where id = any (%(buildings)s)
               ), used as (
                   select dataset_id from metraz.source_footprints where id in (select footprint_id from buildings)
                   union
                   select dataset_id from metraz.source_models where id in (select model_id from buildings)
                   union
                   select dataset_id from metraz.derived_sales where id = any (%(sales)s)
               )
               select kind, nullif(county, '') as county, max(loaded_at)::date as loaded_on,
                      max(newest_version)::date as newest
               from metraz.datasets
               where (kind, county) in (select kind, county from metraz.datasets where id in (table used))
               group by kind, county order by kind, county""",
            {
                "buildings": [self.house.building_id or 0, *(sale["building_id"] or 0 for sale in self.sales)],
                "sales": [self.house.sale_id or 0, *(sale["id"] for sale in self.sales)],
            },
        )

    def shape(self, geometry: str | None) -> Any:
        import shapely

        return geometry and shapely.from_wkb(geometry)

    def solid(self) -> Any:
        """The model's faces. A LoD1 block is stored without them, and is raised from its outline."""
        import shapely

        query = """select m.surfaces, m.geom, m.height_m from metraz.derived_buildings as b
                   join metraz.source_models as m on m.id = b.model_id where b.id = %s"""
        surfaces, outline, height_m = self.db.execute(query, [self.house.building_id]).fetchone() or (None,) * 3
        if surfaces or not outline:
            return self.shape(surfaces)
        parts = shapely.get_parts(self.shape(outline))
        walls = [
            shapely.Polygon([(*start, 0), (*end, 0), (*end, height_m), (*start, height_m)])
            for ring in shapely.get_rings(parts)
            for start, end in pairwise(ring.coords)
        ]
        return shapely.MultiPolygon([*shapely.force_3d(parts, height_m), *walls])

    def footprints(self, west: float, south: float, east: float, north: float) -> list[str]:
        """The nearest to the house. Where no buildings are loaded, the register's own outlines fill the map."""
        return list(
            value(
                self.db,
                """with frame as (select st_makeenvelope(%s, %s, %s, %s, metraz.srid()) as box)
                   select array(select b.geom::text from metraz.derived_buildings as b, frame where b.geom && box
                                order by b.geom <-> %s::geometry limit %s)
                       || array(select distinct o.geom::text from metraz.source_objects as o, frame
                                where o.geom && box and o.kind = 'building' and o.use = 'residential'
                                  and not exists (select from metraz.derived_buildings as b where b.geom && box))""",
                *(west, south, east, north, self.house.geom, MAP_BUILDINGS),
            )
        )

    def price_model_json(self) -> str:
        query = "select model from metraz._price_model(%s, %s, metraz._own_sales(%s))"
        return str(value(self.db, query, self.house.geom, self.on_date, self.house.geom))


def check_destination(path: Path, suffixes: Collection[str] = WRITERS) -> None:
    if path.suffix.lower() not in suffixes:
        raise MetrazError(f"{path}: the name must end in one of {', '.join(suffixes)}")
    if not path.absolute().parent.is_dir():
        raise MetrazError(f"{path}: there is no folder {path.parent}")


def write_report(report: Report, path: Path) -> None:
    """An earlier file of that name is replaced only by a whole one."""
    writer = import_module(f"metraz.reports.{WRITERS[path.suffix.lower()]}")
    with tempfile.TemporaryDirectory(prefix=".metraz-", dir=path.absolute().parent) as folder:
        draft = Path(folder, "report" + path.suffix.lower())
        writer.write(report, draft)
        draft.replace(path)
