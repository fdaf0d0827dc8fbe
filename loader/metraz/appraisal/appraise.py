"""The one way from a request to a whole appraisal. Front ends only present its result."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any, NamedTuple

from metraz.appraisal.comparables import find_comparables
from metraz.appraisal.overrides import Overrides
from metraz.appraisal.prices import estimate_price, price_model
from metraz.appraisal.results import Appraisal, Sale, Subject
from metraz.appraisal.scenery import gather_scenery
from metraz.appraisal.subjects import find_subject
from metraz.db.connection import Connection, rows, value
from metraz.db.facts import database_srid
from metraz.settings import DEMO_DATABASE

# Those behind these buildings and sales, each as fresh as its newest record of all.
DATASETS = """
    with buildings as (
        select * from metraz.derived_buildings where id = any (%(buildings)s)
    ), used as (
        select dataset_id from metraz.source_footprints where id in (select footprint_id from buildings)
        union
        select dataset_id from metraz.source_models where id in (select model_id from buildings)
        union
        select dataset_id from metraz.source_cadastral_buildings
        where id in (select cadastral_building_id from buildings)
        union
        select dataset_id from metraz._parcels where key = any (%(parcels)s)
        union
        select dataset_id from metraz._addresses
        where id = any (array(select address_id from metraz.derived_address_links where building_id = %(subject)s))
        union
        select dataset_id from metraz.derived_sales where id = any (%(sales)s)
    )
    select kind, nullif(county, '') as county, max(loaded_at)::date as loaded_on,
           max(newest_version)::date as newest
    from metraz.datasets
    where (kind, county) in (select kind, county from metraz.datasets where id in (table used))
    group by kind, county order by kind, county
"""


class Request(NamedTuple):
    # An id, an address, parcels or coordinates. With none, the overrides describe the whole house.
    subject: str | None
    on_date: date
    overrides: Overrides = Overrides()
    # Named arguments of the SQL function for its kind, such as comparables(). With None, no comparables are sought.
    search: dict[str, Any] | None = None
    with_price: bool = False
    with_scenery: bool = False
    # house, flat or plot. With None, the subject and the overrides tell.
    kind: str | None = None


def place_of(db: Connection, subject: Subject) -> list[float] | None:
    place: list[float] | None = value(db, "select array[st_x(g), st_y(g)] from cast(%s as geometry) as g", subject.geom)
    return place if subject.geom else None


def datasets_behind(db: Connection, subject: Subject, sales: list[Sale]) -> list[dict[str, Any]]:
    used = {
        "subject": subject.building_id,
        "parcels": [parcel_id.lower() for parcel_id in subject.parcel_ids or ()],
        "buildings": [subject.building_id or 0, *(sale.get("building_id") or 0 for sale in sales)],
        "sales": [subject.sale_id or 0, *(sale["id"] for sale in sales)],
    }
    return rows(db, DATASETS, used)


@contextmanager
def one_state(db: Connection) -> Iterator[None]:
    """All that is read inside shows one state of the data, even during a reload. `db` must not be in a transaction."""
    with db.transaction():
        db.execute("set transaction isolation level repeatable read, read only")
        yield


def appraise_found(db: Connection, subject: Subject, request: Request, *, with_map: bool = True) -> Appraisal:
    """Inside `one_state`."""
    comparison, price, scenery = None, None, None
    if request.search is not None:
        comparison = find_comparables(db, subject, request.search | {"on_date": request.on_date})
    sales = comparison.comparables if comparison else []
    if request.with_price:
        price = estimate_price(db, subject, request.on_date, comparison.filters["market"] if comparison else None)
    if request.with_scenery:
        is_priced = price and price["estimate"]
        model_json = price_model(db, subject, request.on_date) if is_priced else None
        scenery = gather_scenery(db, subject, sales if with_map else [], model_json)

    return Appraisal(
        on_date=request.on_date,
        subject=subject,
        comparison=comparison,
        price=price,
        datasets=datasets_behind(db, subject, sales),
        scenery=scenery,
        srid=database_srid(db),
        is_generated=db.info.dbname == DEMO_DATABASE,
        point_xy=place_of(db, subject),
    )


def appraise(db: Connection, request: Request) -> Appraisal:
    with one_state(db):
        name, is_to_value = request.subject or None, request.search is not None
        subject = find_subject(db, name, request.kind, request.overrides, request.on_date, is_to_value=is_to_value)
        return appraise_found(db, subject, request)
