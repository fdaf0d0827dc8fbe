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


def _identity_and_origin() -> list[Column[Any]]:
    """`key` is the case-folded id, and `digest` tells whether a feature read again has changed."""
    return [
        _id(),
        _required("key", Text),
        _required("source_id", Text),
        Column("version", DateTime),
        _required("digest", Uuid),
        # Datasets are never deleted, and a foreign key would cost a tenth of a merge.
        _required("dataset_id", BigInteger, index=True),
        _required("loaded_on", Date),
        Column("county", Text),
    ]


def _geometry(name: str, kind: str, srid: int, **options: Any) -> Column[Any]:
    dimension = 3 if kind.endswith("Z") else 2
    return Column(name, Geometry(kind, srid, dimension, spatial_index=False), **options)


def _gist(table: str, column: str) -> Index:
    return Index(f"{table}_{column}_idx", column, postgresql_using="gist")


def _by_county(table: str) -> Index:
    """Local learning reads one county at a time; rows with no county count as one more."""
    return Index(f"{table}_county_idx", text("coalesce(county, '')"))


def _bookkeeping(metadata: MetaData, srid: int) -> None:
    Table("installation", metadata, _required("srid", Integer), _required("fingerprint", Text))
    Table(
        "datasets",
        metadata,
        _id(),
        _required("kind", Text),
        _required("name", Text),
        Column("county", Text),
        _geometry("centre", "POINT", srid),
        Column("snapshot_version", DateTime),
        _required("loaded_at", DateTime(timezone=True)),
        UniqueConstraint("kind", "name"),
    )
    Table(
        "sources",
        metadata,
        _id(),
        _required("location", Text, unique=True),
        *_optional(Text, "source_crs layer content_digest"),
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
        _required("retired", Integer, server_default="0"),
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
    )


def _what_sources_said(metadata: MetaData, srid: int) -> None:
    Table(
        "source_footprints",
        metadata,
        *_identity_and_origin(),
        *_optional(Text, "kind function status"),
        *_optional(Double, "storeys height_m usable_area_m2"),
        Column("cadastral_ids", ARRAY(Text)),
        Column("retired_on", Date),
        _required("is_bdot10k", Boolean),
        _geometry("geom", "MULTIPOLYGON", srid, nullable=False),
        UniqueConstraint("key"),
        _gist("source_footprints", "geom"),
        # Finds the user's own polygon over a BDOT10k building.
        Index("source_footprints_own_idx", "geom", postgresql_using="gist", postgresql_where=text("not is_bdot10k")),
        Index("source_footprints_county_idx", "county"),
        # With a pending list, each probe straight after a load would scan it.
        Index(
            "source_footprints_cadastral_ids_idx",
            "cadastral_ids",
            postgresql_using="gin",
            postgresql_with={"fastupdate": "off"},
        ),
    )
    Table(
        "source_models",
        metadata,
        *_identity_and_origin(),
        _required("lod", SmallInteger),
        *_optional(SmallInteger, "scan_year edition"),
        *_optional(Text, "roof_code surface_kinds"),
        *_optional(Double, "storeys height_m"),
        _geometry("geom", "MULTIPOLYGON", srid, nullable=False),
        _geometry("surfaces", "MULTIPOLYGONZ", srid),
        UniqueConstraint("key", "lod"),
        _gist("source_models", "geom"),
    )
    Table(
        "source_transactions",
        metadata,
        *_identity_and_origin(),
        _required("origin", Text),
        _required("fidelity", SmallInteger),
        Column("sold_on", Date),
        *_optional(Text, "unreadable_date deed_number kind market seller buyer"),
        *_optional(Numeric, "price vat"),
        _required("property_count", Integer),
        UniqueConstraint("key"),
        Index("source_transactions_deed_idx", "deed_number", "sold_on"),
    )
    Table(
        "source_properties",
        metadata,
        _id(),
        _owner("transaction_id", "source_transactions"),
        _required("identity", Uuid),
        *_optional(Text, "kind property_right share"),
        *_optional(Numeric, "price vat"),
        Column("land_area", Double),
        _required("missing_kinds", ARRAY(Text)),
        UniqueConstraint("transaction_id", "identity"),
    )
    Table(
        "source_objects",
        metadata,
        _id(),
        _owner("property_id", "source_properties", index=True),
        _required("kind", Text),
        Column("cadastral_id", Text, index=True),
        *_optional(Text, "use zoning area_unit town street house_number"),
        Column("area", Double),
        Column("price", Numeric),
        _geometry("geom", "GEOMETRY", srid),
        Index("source_objects_house_number_idx", text("lower(house_number)")),
        # Finds the sales that a changed building may belong to.
        Index(
            "source_objects_houses_idx",
            "geom",
            postgresql_using="gist",
            postgresql_where=text("kind = 'building' and use = 'residential'"),
        ),
    )


def _what_users_said(metadata: MetaData, srid: int) -> None:
    Table(
        "corrections",
        metadata,
        _id(),
        Column("building_key", Text, index=True),
        Column("cadastral_id", Text, index=True),
        _geometry("geom", "POINT", srid),
        _gist("corrections", "geom"),
        *_optional(Double, "usable_area_m2 storeys height_m"),
        Column("note", Text),
        _required("made_on", Date),
    )
    Table(
        "excluded_sales",
        metadata,
        Column("transaction_key", Text, primary_key=True),
        Column("cadastral_id", Text, primary_key=True),
        _required("reason", Text),
        _required("made_on", Date),
    )


def _estimate() -> list[Column[Any]]:
    """The shipped models' own answer, before any stated area or local learning."""
    return [
        *_optional(Double, "covered_area_m2 storeys height_m plain_area_m2 model_area_m2 model_low_m2 model_high_m2"),
        *_optional(Text, "county height_source estimate_basis note"),
    ]


def _final_area() -> list[Column[Any]]:
    return [
        *_optional(Double, "usable_area_m2 usable_area_low_m2 usable_area_high_m2"),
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
        *_optional(BigInteger, "footprint_id own_footprint_id model_id"),
        *_optional(Text, "kind status roof_type"),
        *_optional(Double, "height_reach_m eaves_m pitch_deg lod2_area_m2 stated_area_m2"),
        *_estimate(),
        _geometry("geom", "MULTIPOLYGON", srid, nullable=False),
        _gist("derived_buildings", "geom"),
        _by_county("derived_buildings"),
        Index("derived_buildings_source_id_idx", text("lower(source_id)")),
    )
    Table(
        "height_models",
        metadata,
        Column("county", Text, primary_key=True),
        _required("onnx", LargeBinary),
        _required("measured", Integer),
        _required("fitted_at", DateTime(timezone=True)),
    )
    # Apart from the buildings, because one new sale can move a whole county's areas.
    Table(
        "derived_areas",
        metadata,
        Column("building_id", BigInteger, primary_key=True, autoincrement=False),
        *_final_area(),
    )
    Table(
        "derived_sales",
        metadata,
        _owner("id", "source_properties", primary_key=True),
        _required("transaction_id", BigInteger, index=True),
        Column("building_id", BigInteger, index=True),
        Column("cadastral_id", Text, index=True),
        Column("sold_on", Date),
        *_optional(Numeric, "price vat"),
        *_optional(Text, "source_id transaction_kind market property_right town street house_number fabric_type"),
        Column("stated_area_source", Text),
        *_optional(Double, "plot_area_m2 other_buildings_m2 stated_area_m2"),
        *_estimate(),
        *_final_area(),
        _required("flags", ARRAY(Text)),
        _required("is_own", Boolean),
        _required("is_superseded", Boolean, server_default="false"),
        Index("derived_sales_own_idx", "id", postgresql_where=text("is_own or is_superseded")),
        _geometry("geom", "POINT", srid),
        _geometry("footprint", "MULTIPOLYGON", srid),
        _gist("derived_sales", "geom"),
        _gist("derived_sales", "footprint"),
        _by_county("derived_sales"),
    )


def _prices(metadata: MetaData, srid: int) -> None:
    Table(
        "price_models",
        metadata,
        Column("county", Text, primary_key=True),
        *(_required(name, Text) for name in ("model", "method")),
        _required("sales", Integer),
        *(_required(name, Date) for name in ("first_sale", "last_sale")),
        *(_required(name, Double) for name in ("least_area_m2", "most_area_m2")),
        _required("digest", Text),
        _required("fitted_at", DateTime(timezone=True)),
    )
    Table(
        "price_residuals",
        metadata,
        _id(),
        _required("county", Text, ForeignKey("price_models.county", ondelete="CASCADE"), index=True),
        _required("sold_on", Date),
        *_optional(Double, "log_area log_plot residual"),
        _geometry("geom", "POINT", srid, nullable=False),
        _gist("price_residuals", "geom"),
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
    _what_users_said(metadata, srid)
    _what_we_derived(metadata, srid)
    _prices(metadata, srid)
    _fabric(metadata)
    return metadata
