"""The tables as they stand today. Migrations build them, and a test holds the two equal."""

from typing import Any

from geoalchemy2 import Geometry
from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Numeric,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import JSON, JSONB

HOUSE_NUMBER = "lower(translate(house_number, '- ', '/'))"
WITHOUT_POLISH_LETTERS = "'ąćęłńóśźżĄĆĘŁŃÓŚŹŻ', 'acelnoszzacelnoszz'"


def _id() -> Column[Any]:
    return Column("id", BigInteger, Identity(), primary_key=True)


def _required(name: str, kind: Any, *more: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *more, nullable=False, **options)


def _optional(kind: Any, names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names.split()]


def _owner(name: str, table: str, **options: Any) -> Column[Any]:
    return _required(name, BigInteger, ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def _counts() -> list[Column[Any]]:
    return [
        _required(name, Integer, server_default="0") for name in ("read", "added", "changed", "unchanged", "rejected")
    ]


def _county() -> Column[Any]:
    """A TERYT code, or '' where none is known, so that such rows group and compare like the rest."""
    return _required("county", Text, server_default="")


def _statement(*, is_key_indexed: bool = True) -> list[Column[Any]]:
    """One source's word on one thing. `digest` tells whether it has changed when it is read again.

    Statements of one official thing share a `key`, its case-folded lokalnyId. Any other has a key to itself.
    """
    return [
        _id(),
        _required("key", Text, index=is_key_indexed),
        _required("source_id", Text),
        Column("version", DateTime),
        _required("digest", Uuid),
        # A foreign key would cost a tenth of a merge.
        _required("dataset_id", BigInteger, index=True),
        _required("loaded_on", Date),
        _county(),
    ]


def _standing() -> list[Column[Any]]:
    """`is_current` is derived: it marks the statement that is believed, of those under one key."""
    return [_required(name, Boolean, server_default="true") for name in ("is_official", "is_current")]


def _of_own_row() -> list[Column[Any]]:
    """A user's row may give an address or cadastral ids in place of coordinates, and cells that we only keep."""
    return [Column("written_place", Text), Column("other_columns", JSONB)]


def _own_ids(table: str) -> Index:
    return Index(f"{table}_own_id_idx", text("lower(source_id)"), postgresql_where=text("not is_official"))


def _geometry(name: str, kind: str, srid: int, **options: Any) -> Column[Any]:
    dimension = 3 if kind.endswith("Z") else 2
    return Column(name, Geometry(kind, srid, dimension, spatial_index=False), **options)


def _gist(table: str, column: str, where: str | None = None, name: str | None = None) -> Index:
    """PostGIS's SP-GiST grows twice as fast, but ends the server in a scan that needs no column, as in count(*)."""
    name = f"{table}_{name or column}_idx"
    return Index(name, column, postgresql_using="gist", postgresql_where=where and text(where))


def _gin(table: str, column: str) -> Index:
    """With a pending list, each probe straight after a load would scan it."""
    return Index(
        f"{table}_{column}_idx",
        column,
        postgresql_using="gin",
        postgresql_with={"fastupdate": "off"},
        postgresql_where=text(f"{column} is not null"),
    )


def _by_county(table: str) -> Index:
    return Index(f"{table}_county_idx", "county")


def _bookkeeping(metadata: MetaData, srid: int) -> None:
    Table("installation", metadata, _required("srid", Integer), _required("fingerprint", Text))
    Table(
        "datasets",
        metadata,
        _id(),
        *(_required(name, Text) for name in ("source", "kind", "name")),
        _county(),
        _required("is_official", Boolean),
        # The source's latest load. Of two statements that tie, the later loaded is believed.
        _required("load_id", BigInteger),
        _geometry("centre", "POINT", srid),
        Column("newest_version", DateTime),
        # Set if the source has given a complete edition of the county's buildings.
        Column("edition_version", DateTime),
        Column("unreadable_keys", ARRAY(Text)),
        _required("loaded_at", DateTime(timezone=True)),
        # Less those that are retired.
        _required("features", Integer, server_default="0"),
        UniqueConstraint("source", "kind", "name", "county"),
    )
    Table(
        "sources",
        metadata,
        _id(),
        _required("location", Text, unique=True),
        *_optional(Text, "source_crs layer content_digest reader_digest"),
        Column("complete", Boolean),
        _required("checked_at", DateTime(timezone=True)),
        Column("error", Text),
    )
    Table(
        "loads",
        metadata,
        _id(),
        _required("source", Text),
        _required("started_at", DateTime(timezone=True)),
        Column("finished_at", DateTime(timezone=True)),
        _required("status", Text),
        Column("error", Text),
        *_counts(),
        *(_required(name, Integer, server_default="0") for name in ("retired", "removed")),
        Column("error_code", Text),
    )
    Table(
        "loaded_files",
        metadata,
        _id(),
        _owner("load_id", "loads", index=True),
        _required("file", Text),
        _required("format", Text),
        *_counts(),
    )
    Table(
        "rejected",
        metadata,
        _id(),
        _owner("load_id", "loads", index=True),
        _required("file", Text),
        Column("source_id", Text),
        _required("reason", Text),
        Column("code", Text),
    )
    Table(
        "removed",
        metadata,
        _id(),
        _owner("load_id", "loads", index=True),
        *(_required(name, Text) for name in ("file", "source_id")),
        _required("facts", JSONB),
        _geometry("geom", "GEOMETRY", srid),
    )


def _what_sources_said(metadata: MetaData, srid: int) -> None:
    Table(
        "source_footprints",
        metadata,
        *_statement(),
        *_standing(),
        *_optional(Text, "kind function status"),
        *_optional(Double, "storeys height_m usable_area_m2"),
        Column("cadastral_ids", ARRAY(Text)),
        # Whether its source's newest complete edition has it.
        _required("in_edition", Boolean, server_default="false"),
        # Derived: the day on which the county's newest edition, from any source, was found to lack it.
        Column("retired_on", Date),
        _geometry("geom", "MULTIPOLYGON", srid, nullable=False),
        _gist("source_footprints", "geom"),
        # Finds the user's own polygon over a BDOT10k building.
        Index("source_footprints_own_idx", "geom", postgresql_using="gist", postgresql_where=text("not is_official")),
        _own_ids("source_footprints"),
    )
    Table(
        "source_models",
        metadata,
        *_statement(),
        *_standing(),
        _required("lod", SmallInteger),
        *_optional(SmallInteger, "scan_year edition"),
        *_optional(Text, "roof_code surface_kinds"),
        *_optional(Double, "storeys height_m"),
        _geometry("geom", "MULTIPOLYGON", srid, nullable=False),
        _geometry("surfaces", "MULTIPOLYGONZ", srid),
        _own_ids("source_models"),
        _gist("source_models", "geom"),
    )
    Table(
        "source_transactions",
        metadata,
        *_statement(),
        _required("origin", Text),
        _required("fidelity", SmallInteger),
        Column("sold_on", Date),
        *_optional(Text, "unreadable_date deed_number kind market seller buyer"),
        *_optional(Numeric, "price vat"),
        _required("property_count", Integer),
        # The kinds of object of which it lists all. The national tables come one kind at a time.
        _required("whole_kinds", ARRAY(Text), server_default="{}"),
        *_of_own_row(),
        Index("source_transactions_written_idx", "key", postgresql_where=text("written_place is not null")),
        Index("source_transactions_sheet_idx", "sold_on", "price", postgresql_where=text("origin = 'sheet'")),
    )
    Table(
        "source_properties",
        metadata,
        _id(),
        # Here and in source_objects, a foreign key would double the time of an insert. sql/load/remove.sql keeps them.
        _required("transaction_id", BigInteger),
        _required("identity", Uuid),
        *_optional(Text, "kind property_right share"),
        *_optional(Numeric, "price vat"),
        Column("land_area", Double),
        _required("missing_kinds", ARRAY(Text)),
        Index("source_properties_transaction_id_idx", "transaction_id"),
    )
    Table(
        "source_objects",
        metadata,
        _id(),
        _required("property_id", BigInteger, index=True),
        _required("kind", Text),
        Column("cadastral_id", Text, index=True),
        *_optional(Text, "use zoning area_unit town street house_number"),
        *_optional(Double, "area ancillary_area_m2"),
        *_optional(Integer, "rooms floor"),
        Column("flat_number", Text),
        Column("price", Numeric),
        _geometry("geom", "GEOMETRY", srid),
        Index(
            "source_objects_house_number_idx",
            text(HOUSE_NUMBER),
            # How its street ends, since every town has a number 1.
            text(f"translate(lower(right(coalesce(street, town), 3)), {WITHOUT_POLISH_LETTERS})"),
            postgresql_where=text("house_number is not null"),
        ),
        *_optional(ARRAY(Text), "other_addresses other_house_numbers"),
        _gin("source_objects", "other_house_numbers"),
        # Fills a report's map where no buildings are loaded.
        _gist("source_objects", "geom", "kind = 'building' and use = 'residential' and geom is not null", "houses"),
    )


def _land_table(metadata: MetaData, name: str, geom: Column[Any], *own: Any) -> None:
    Table(
        name,
        metadata,
        *_statement(is_key_indexed=False),
        # Its start is searched for too, under any collation.
        Index(f"{name}_key_idx", "key", postgresql_ops={"key": "text_pattern_ops"}),
        _required("is_current", Boolean, server_default="true"),
        # False once a complete edition from its own source has lacked it.
        _required("is_listed", Boolean, server_default="true"),
        Column("retired_on", Date),
        geom,
        _gist(name, "geom"),
        *own,
    )


def _land(metadata: MetaData, srid: int) -> None:
    def geom(kind: str) -> Column[Any]:
        return _geometry("geom", kind, srid, nullable=False)

    _land_table(
        metadata,
        "source_addresses",
        geom("POINT"),
        *(_required(name, Text) for name in ("town", "house_number")),
        *_optional(Text, "commune street postcode"),
        Index(
            "source_addresses_name_idx",
            "town",
            text("coalesce(street, ''::text)"),
            text(HOUSE_NUMBER),
        ),
    )
    _land_table(metadata, "source_streets", geom("MULTILINESTRING"), _required("name", Text))
    _land_table(
        metadata,
        "source_parcels",
        geom("MULTIPOLYGON"),
        *_optional(Text, "commune district"),
        Column("stated_area", Double),
    )
    _land_table(
        metadata, "source_cadastral_buildings", geom("MULTIPOLYGON"), Column("kind", Text), Column("storeys", Double)
    )
    # A clear address has one row, and any other a row for each building or vacant parcel that it may be, or for none.
    Table(
        "derived_address_links",
        metadata,
        _required("address_id", BigInteger, index=True),
        Column("building_id", BigInteger, index=True),
        Column("parcel_id", BigInteger),
        _required("probability", Double),
        _required("is_clear", Boolean),
    )
    # Each way to name a town, a street or a district. `size` counts its addresses or parcels.
    Table(
        "derived_phrases",
        metadata,
        _county(),
        _required("kind", Text),
        _required("phrase", Text(collation="C")),
        _required("is_whole", Boolean),
        *_optional(Text, "town street district_key"),
        _required("size", Integer),
        geom("POINT"),
        Index("derived_phrases_phrase_idx", "kind", "phrase"),
        _by_county("derived_phrases"),
    )


def _what_users_said(metadata: MetaData, srid: int) -> None:
    """Each holds on to the thing itself. An official key helps to find it, and `name` is what the user called it."""
    Table(
        "corrections",
        metadata,
        _id(),
        _required("name", Text),
        Column("building_key", Text, index=True),
        Column("cadastral_id", Text, index=True),
        # The house's outline, or a point in it.
        _geometry("geom", "GEOMETRY", srid),
        _gist("corrections", "geom"),
        *_optional(Double, "usable_area_m2 storeys height_m"),
        Column("note", Text),
        _required("made_on", Date),
    )
    Table(
        "excluded_sales",
        metadata,
        _id(),
        _required("name", Text),
        # Of every telling of the sale.
        _required("transaction_keys", ARRAY(Text)),
        Column("cadastral_id", Text),
        Column("sold_on", Date),
        Column("price", Numeric),
        Column("stated_area_m2", Double),
        _geometry("geom", "POINT", srid),
        # Half the way to the nearest other sale of that day or price. Within it, a sale can only be this one.
        _required("reach_m", Double),
        _required("reason", Text),
        _required("made_on", Date),
    )
    # appraisal/stored_form.py has the format. It is json and not jsonb, so that it comes back exactly as it went in.
    Table(
        "saved_valuations",
        metadata,
        _id(),
        _required("revision", Integer, server_default="0"),
        *(_required(name, Text) for name in ("title", "kind")),
        _required("on_date", Date),
        Column("value", BigInteger),
        _geometry("geom", "POINT", srid, nullable=False),
        *(_required(name, DateTime(timezone=True), server_default=text("now()")) for name in ("made_at", "saved_at")),
        *(_required(name, JSON) for name in ("choices", "evidence")),
        Column("market", JSON),
    )


def _estimate() -> list[Column[Any]]:
    """The shipped models' own answer with its inputs and steps, before any stated area or local learning."""
    return [
        *_optional(Double, "covered_area_m2 storeys height_m plain_area_m2 lod2_factor height_factor"),
        *_optional(Double, "model_area_m2 model_low_m2 model_high_m2 with_attic_m2 attic_evidence"),
        *_optional(Text, "height_source storeys_source estimate_basis note"),
        _county(),
    ]


def _final_area() -> list[Column[Any]]:
    return [
        *_optional(Double, "local_factor local_widening usable_area_m2 usable_area_low_m2 usable_area_high_m2"),
        *_optional(Double, "attic_probability attic_factor"),
        Column("usable_area_source", Text),
    ]


def _what_we_derived(metadata: MetaData, srid: int) -> None:
    """Learning rewrites all of a county's areas, so migrations keep the pages of areas and sales half empty."""
    Table(
        "derived_buildings",
        metadata,
        _id(),
        _required("key", Text, unique=True),
        _required("source_id", Text),
        Column("digest", Uuid),
        *_optional(BigInteger, "footprint_id cadastral_building_id model_id"),
        Column("cadastral_ids", ARRAY(Text)),
        _gin("derived_buildings", "cadastral_ids"),
        *_optional(Text, "kind status roof_type"),
        *_optional(Double, "height_reach_m eaves_m pitch_deg lod2_area_m2 stated_area_m2"),
        # The gap is the shipped correction's, whatever the county has taught since.
        # No correction moves recorded_storeys.
        *_optional(Double, "lod1_top_m lod1_gap_m recorded_storeys party_wall_m"),
        Column("has_garage_apart", Boolean),
        *_estimate(),
        _geometry("geom", "MULTIPOLYGON", srid, nullable=False),
        _gist("derived_buildings", "geom"),
        _by_county("derived_buildings"),
        # An official building's key is its id already.
        Index(
            "derived_buildings_source_id_idx",
            text("lower(source_id)"),
            postgresql_where=text("key <> lower(source_id)"),
        ),
    )
    Table(
        "height_models",
        metadata,
        Column("county", Text, primary_key=True),
        _required("onnx", LargeBinary),
        _required("measured", Integer),
        _required("fitted_at", DateTime(timezone=True)),
    )
    # sql/schema/lod1_gaps.sql says what the ratios are. Those that a county uses include a neighbour's.
    Table(
        "lod1_gaps",
        metadata,
        Column("county", Text, primary_key=True),
        _geometry("centre", "POINT", srid, nullable=False),
        *(_required(name, Integer) for name in ("pairs", "pairs_used")),
        *(_required(name, JSONB) for name in ("ratios", "ratios_used")),
    )
    # What a county's houses teach about its areas, and what it borrows from like counties.
    Table(
        "county_lessons",
        metadata,
        Column("county", Text, primary_key=True),
        *(_required(name, ARRAY(Double)) for name in ("attic_shares", "profile", "information", "pull")),
        _required("stated_areas", Integer),
        _required("borrowed_line", ARRAY(Double), server_default="{}"),
        _required("lenders", ARRAY(Text), server_default="{}"),
        _required("borrowed_areas", Integer, server_default="0"),
    )
    # Apart from the buildings, because one new sale can move a whole county's areas.
    Table(
        "derived_areas",
        metadata,
        Column("building_id", BigInteger, primary_key=True, autoincrement=False),
        *_final_area(),
    )
    Table(
        "derived_transactions",
        metadata,
        _id(),
        _required("key", Text, unique=True),
        _required("source_id", Text),
        _required("dataset_id", BigInteger),
        _required("is_own", Boolean),
        _county(),
        Column("version", DateTime),
        Column("sold_on", Date),
        *_optional(Text, "deed_number kind market seller buyer why_no_sale"),
        *_optional(Numeric, "price vat"),
        _required("property_count", Integer),
        _required("flags", ARRAY(Text)),
        *_of_own_row(),
        *_optional(Text, "property_kind town street house_number"),
        _geometry("geom", "POINT", srid),
        _by_county("derived_transactions"),
        Index("derived_transactions_deed_idx", "deed_number", "sold_on"),
        Index("derived_transactions_part_idx", "sold_on", "price", postgresql_where=text("why_no_sale = 'share'")),
        # Where a building may come or go and so change this transaction's house sales.
        _geometry("reach", "POLYGON", srid),
        _gist("derived_transactions", "reach", "reach is not null"),
    )


def _of_flats_and_plots() -> list[Any]:
    return [
        *_optional(Integer, "rooms floor"),
        *_optional(Double, "ancillary_area_m2 width_m"),
        *_optional(Text, "flat_number zoning land_use plot_kind shape"),
        Column("block_id", BigInteger),
        Index(
            "derived_sales_block_idx",
            "block_id",
            text("coalesce(sold_on, '-infinity'::date)"),
            "id",
            "usable_area_m2",
            postgresql_where=text("block_id is not null"),
        ),
        # Of a flat whose record draws no building: that building's cadastral id, or '' if it has no point either.
        Column("placed_by", Text),
        Index("derived_sales_placed_by_idx", "placed_by", postgresql_where=text("placed_by is not null")),
        Index("derived_sales_copies_idx", "sold_on", "price", postgresql_where=text("kind <> 'house'")),
    ]


def _sales(metadata: MetaData, srid: int) -> None:
    # A building with sold flats, once for each market. A search meets it once, however many flats were sold in it.
    Table(
        "derived_blocks",
        metadata,
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        _required("is_primary", Boolean),
        _geometry("geom", "POINT", srid, nullable=False),
        _gist("derived_blocks", "geom"),
        # PostgreSQL's own points are read nearest first in a third of the time.
        Index("derived_blocks_point_idx", text("(geom::point)"), postgresql_using="gist"),
    )
    Table(
        "derived_sales",
        metadata,
        _id(),
        # house, flat or plot
        _required("kind", Text, server_default="house"),
        _required("is_outlier", Boolean, server_default="false"),
        _required("transaction_key", Text, index=True),
        _required("dataset_id", BigInteger),
        Column("building_id", BigInteger, index=True),
        Column("parcel_ids", ARRAY(Text)),
        Column("cadastral_id", Text, index=True),
        Column("sold_on", Date),
        *_optional(Numeric, "price vat"),
        *_optional(Text, "source_id transaction_kind market property_right town street house_number fabric_type"),
        Column("stated_area_source", Text),
        *_optional(Double, "plot_area_m2 other_buildings_m2 stated_area_m2"),
        # What a user's row itself says, before it borrows from other tellings of its sale.
        Column("told_plot_m2", Double),
        *_estimate(),
        *_final_area(),
        *_of_flats_and_plots(),
        _required("flags", ARRAY(Text)),
        _required("is_own", Boolean),
        Column("excluded_because", Text),
        Column("duplicate_of", BigInteger),
        Column("other_columns", JSONB),
        Index("derived_sales_other_columns_idx", "id", postgresql_where=text("other_columns is not null")),
        # A user's row that only repeats another of theirs, or the register's sale of a share.
        _required("is_repeat", Boolean, server_default="false"),
        Index(
            "derived_sales_marked_idx",
            "id",
            postgresql_where=text("is_own or duplicate_of is not null or excluded_because is not null"),
        ),
        _geometry("geom", "POINT", srid),
        _geometry("footprint", "MULTIPOLYGON", srid),
        _geometry("plot", "MULTIPOLYGON", srid),
        _gist("derived_sales", "geom"),
        _gist("derived_sales", "geom", "kind = 'house'", "houses"),
        _gist("derived_sales", "geom", "kind = 'plot'", "plots"),
        _gist("derived_sales", "plot", "plot is not null"),
        _by_county("derived_sales"),
    )


def _upkeep_of_derived(metadata: MetaData) -> None:
    # The digest of the code that each stage of deriving has in this database.
    Table("derived_by", metadata, Column("stage", Text, primary_key=True), _required("digest", Text))
    # What an upgrade has yet to derive again.
    Table("outdated", metadata, Column("county", Text, primary_key=True), Column("stage", Text, primary_key=True))
    counted = "buildings heights inferred estimates transactions house_sales priced estimated_sales"
    Table(
        "county_totals",
        metadata,
        Column("county", Text, primary_key=True),
        *(_required(name, Integer) for name in counted.split()),
        Column("latest_sale", Date),
        *(_required(name, Integer, server_default="0") for name in ("flat_sales", "plot_sales")),
    )


def _prices(metadata: MetaData) -> None:
    Table(
        "price_models",
        metadata,
        Column("county", Text, primary_key=True),
        Column("segment", Text, primary_key=True),
        *(_required(name, Text) for name in ("model", "method")),
        # The markets or zonings of which it has seen enough sales.
        _required("categories", ARRAY(Integer)),
        _required("sales", Integer),
        *(_required(name, Date) for name in ("first_sale", "last_sale")),
        *(_required(name, Double) for name in ("least_area_m2", "most_area_m2")),
        _required("digest", Text),
        _required("fitted_at", DateTime(timezone=True)),
    )


def _fabric(metadata: MetaData) -> None:
    Table(
        "fabric_types",
        metadata,
        Column("fabric_type", Text, primary_key=True),
        Column("branch", Text),
        _required("position", Integer),
        _required("colour", Text),
        _required("buildings", Integer),
        *_optional(Double, "footprint_m2 storeys covered_share attached_share"),
        _required("made_on", Date),
    )
    Table(
        "fabric_buildings",
        metadata,
        _owner("building_id", "derived_buildings", primary_key=True),
        _required("fabric_type", Text),
    )


def define_tables(srid: int) -> MetaData:
    metadata = MetaData(schema="metraz")
    _bookkeeping(metadata, srid)
    _what_sources_said(metadata, srid)
    _land(metadata, srid)
    _what_users_said(metadata, srid)
    _what_we_derived(metadata, srid)
    _sales(metadata, srid)
    _upkeep_of_derived(metadata)
    _prices(metadata)
    _fabric(metadata)
    return metadata
