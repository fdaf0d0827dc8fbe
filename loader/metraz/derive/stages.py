"""The steps of deriving, in order, with the tables that each reads and writes. A test holds the scripts to this.

Names that start with source_ or derived_, and a few more, are stored tables. The rest are temporary: the worklists of
`sql/derive/worklists.sql`, and what one step leaves for a later one. A step's own scratch tables are not listed, nor is
what a function of the schema reads for it.
"""

from collections.abc import Callable
from typing import NamedTuple

from metraz.db.connection import Connection
from metraz.derive.addresses import match_addresses
from metraz.derive.heights import infer_missing_heights
from metraz.derive.local_areas import learn_local_areas


class Step(NamedTuple):
    # A script in `sql/derive/`, or a function.
    work: str | Callable[[Connection], None]
    reads: str
    writes: str


class Stage(NamedTuple):
    name: str
    # Fills the worklists so that the stage runs for the whole of one county. Later ones follow for all that it writes.
    redo_county: str
    steps: tuple[Step, ...]


EVERY_BUILDING = """
    insert into touched (key, is_official_footprint)
    select distinct key, true from metraz._statements
    where dataset_id = any (array(select id from metraz.datasets where county = %(county)s))
      and entity in ('footprint', 'model', 'cadastral_building')
"""
EVERY_ADDRESS = """
    insert into touched_land (entity, county, geom)
    select entity, %(county)s, geom from metraz._statements
    where dataset_id = any (array(select id from metraz.datasets where county = %(county)s))
      and entity in ('address', 'parcel')
"""
EVERY_HEIGHT = """
    insert into height_counties select %(county)s, count(*) from metraz.derived_buildings where county = %(county)s
"""
EVERY_TRANSACTION = """
    insert into stale_transactions
    select key from metraz.source_transactions
    where dataset_id = any (array(select id from metraz.datasets where county = %(county)s))
"""
THE_COUNTY = "insert into stale_counties values (%(county)s)"
THE_MARKET = "insert into stale_markets values (%(county)s)"

ESTIMATE = Step("estimate", reads="to_estimate", writes="estimated to_estimate")

STAGES = (
    Stage(
        "link buildings",
        EVERY_BUILDING,
        (
            Step("spread_land", reads="touched_land source_transactions", writes="touched touched_outlines"),
            Step(
                "gather_buildings",
                reads="touched source_footprints source_cadastral_buildings source_models derived_buildings",
                writes="stale_buildings under_footprints divided_footprints outlines",
            ),
            Step("link_buildings", reads="outlines source_models corrections", writes="next_buildings"),
        ),
    ),
    Stage(
        "measure roofs and floors",
        EVERY_BUILDING,
        (Step("measure_buildings", reads="next_buildings", writes="measured_buildings to_estimate"),),
    ),
    Stage(
        "estimate and store buildings",
        EVERY_BUILDING,
        (
            ESTIMATE,
            Step(
                "store_buildings",
                reads="touched stale_buildings next_buildings measured_buildings estimated derived_buildings "
                "derived_sales derived_transactions source_transactions source_properties source_objects",
                writes="derived_buildings derived_areas changed_buildings height_counties stale_transactions "
                "stale_counties",
            ),
        ),
    ),
    Stage(
        "link addresses",
        EVERY_ADDRESS,
        (
            Step("list_phrases", reads="touched_land datasets", writes="derived_phrases"),
            Step(
                "gather_tiles",
                reads="touched_land changed_buildings source_addresses",
                writes="stale_tiles derived_address_links",
            ),
            Step(match_addresses, reads="stale_tiles derived_buildings", writes="matched_addresses"),
            Step("store_address_links", reads="matched_addresses", writes="derived_address_links"),
        ),
    ),
    Stage(
        "find party walls and garages",
        EVERY_BUILDING,
        (
            Step(
                "look_around",
                reads="changed_buildings touched_land derived_buildings source_parcels",
                writes="derived_buildings restated_buildings",
            ),
        ),
    ),
    Stage(
        "learn LoD1 gaps",
        EVERY_HEIGHT,
        (
            Step(
                "learn_lod1_gaps",
                reads="height_counties derived_buildings lod1_gaps",
                writes="lod1_gaps derived_buildings restated_buildings height_counties",
            ),
        ),
    ),
    Stage(
        "infer heights",
        EVERY_HEIGHT,
        (
            Step(
                infer_missing_heights,
                reads="height_counties height_refits derived_buildings height_models",
                writes="height_models inferred_heights",
            ),
            Step(
                "store_inferred",
                reads="inferred_heights",
                writes="derived_buildings restated_buildings recounted_counties",
            ),
        ),
    ),
    Stage(
        "estimate again",
        EVERY_BUILDING,
        (
            Step(
                "queue_restated",
                reads="restated_buildings derived_buildings derived_sales",
                writes="to_estimate stale_transactions",
            ),
            ESTIMATE,
            Step("store_restated", reads="estimated", writes="derived_buildings stale_counties"),
        ),
    ),
    Stage(
        "link sales",
        EVERY_TRANSACTION,
        (
            Step(
                "gather_transactions",
                reads="stale_transactions touched_outlines touched_land changed_buildings datasets source_transactions "
                "source_properties source_objects derived_transactions derived_sales derived_blocks",
                writes="stale_transactions stale_keys next_transactions deed_properties deed_objects",
            ),
            Step("place_rows", reads="next_transactions derived_buildings", writes="placed_rows"),
            Step(
                "pick_houses",
                reads="next_transactions placed_rows deed_properties deed_objects source_objects",
                writes="judged_properties lands sold_with sold_houses",
            ),
            Step("link_sales", reads="sold_houses derived_buildings corrections", writes="linked_houses to_estimate"),
            ESTIMATE,
            Step("price_sales", reads="linked_houses lands sold_with", writes="next_sales"),
            Step(
                "price_flats",
                reads="next_transactions placed_rows judged_properties deed_objects source_objects",
                writes="priced_flats",
            ),
            Step(
                "place_flats",
                reads="priced_flats placed_rows deed_objects source_objects derived_buildings source_addresses "
                "fabric_types",
                writes="next_flats",
            ),
            Step(
                "pick_plots",
                reads="next_transactions placed_rows judged_properties deed_objects source_objects linked_houses",
                writes="bare_lands next_plots",
            ),
            Step(
                "store_sales",
                reads="stale_keys next_sales estimated derived_buildings fabric_types",
                writes="derived_sales earlier_sales stale_counties stale_markets",
            ),
            Step(
                "store_flats_and_plots",
                reads="next_flats next_plots earlier_sales fabric_types",
                writes="derived_sales derived_blocks stale_markets",
            ),
            Step(
                "store_transactions",
                reads="stale_keys next_transactions placed_rows judged_properties deed_objects source_objects "
                "linked_houses priced_flats bare_lands derived_sales",
                writes="derived_transactions recounted_counties",
            ),
            Step(
                "place_own_sales",
                reads="datasets derived_buildings derived_sales",
                writes="derived_sales register_around stale_counties",
            ),
            Step(
                "match_duplicates",
                reads="stale_keys next_sales earlier_sales register_around datasets derived_buildings derived_sales "
                "derived_transactions source_transactions source_properties source_objects",
                writes="derived_sales suspects stale_counties",
            ),
            Step(
                "pool_duplicates",
                reads="suspects derived_sales derived_transactions source_parcels",
                writes="derived_sales stale_counties",
            ),
            Step(
                "match_copies",
                reads="earlier_sales next_flats next_plots datasets derived_sales",
                writes="derived_sales stale_markets",
            ),
            Step(
                "apply_exclusions",
                reads="excluded_sales derived_sales",
                writes="excluded_sales derived_sales stale_markets",
            ),
        ),
    ),
    Stage(
        "learn from stated areas",
        THE_COUNTY,
        (
            Step(
                learn_local_areas,
                reads="stale_counties derived_buildings derived_sales county_lessons",
                writes="county_lessons stale_counties local_estimates",
            ),
            Step(
                "store_areas",
                reads="stale_counties local_estimates derived_buildings derived_areas derived_sales",
                writes="derived_areas derived_sales stale_markets",
            ),
        ),
    ),
    Stage(
        "flag outlying prices",
        THE_MARKET,
        (Step("flag_outliers", reads="stale_markets", writes="derived_sales"),),
    ),
    Stage(
        "fit prices",
        THE_MARKET,
        (Step("fit_prices", reads="stale_markets derived_by price_models", writes="price_models"),),
    ),
    Stage(
        "count",
        THE_MARKET,
        (
            Step(
                "count_totals",
                reads="recounted_counties stale_markets height_counties derived_buildings derived_sales "
                "derived_transactions",
                writes="recounted_counties county_totals",
            ),
        ),
    ),
)
