"""The first tables."""

import sqlalchemy as sa
from alembic import context, op
from geoalchemy2 import Geometry

revision = "0001"
down_revision = None


def upgrade() -> None:
    srid = context.config.attributes["srid"]
    op.create_table(
        "installation",
        sa.Column("srid", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        schema="metraz",
    )
    op.create_table(
        "datasets",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("county", sa.Text()),
        sa.Column("centre", Geometry("POINT", srid, 2, spatial_index=False)),
        sa.Column("snapshot_version", sa.DateTime()),
        sa.Column("loaded_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("kind", "name"),
        schema="metraz",
    )
    op.create_table(
        "sources",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("location", sa.Text(), nullable=False),
        sa.Column("source_crs", sa.Text()),
        sa.Column("layer", sa.Text()),
        sa.Column("content_digest", sa.Text()),
        sa.Column("complete", sa.Boolean()),
        sa.Column("checked_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("location"),
        schema="metraz",
    )
    op.create_table(
        "loads",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("read", sa.Integer(), server_default="0", nullable=False),
        sa.Column("added", sa.Integer(), server_default="0", nullable=False),
        sa.Column("changed", sa.Integer(), server_default="0", nullable=False),
        sa.Column("unchanged", sa.Integer(), server_default="0", nullable=False),
        sa.Column("rejected", sa.Integer(), server_default="0", nullable=False),
        sa.Column("retired", sa.Integer(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("id"),
        schema="metraz",
    )
    op.create_table(
        "loaded_files",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("load_id", sa.BigInteger(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("read", sa.Integer(), server_default="0", nullable=False),
        sa.Column("added", sa.Integer(), server_default="0", nullable=False),
        sa.Column("changed", sa.Integer(), server_default="0", nullable=False),
        sa.Column("unchanged", sa.Integer(), server_default="0", nullable=False),
        sa.Column("rejected", sa.Integer(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["load_id"], ["metraz.loads.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        schema="metraz",
    )
    op.create_index("ix_metraz_loaded_files_load_id", "loaded_files", ["load_id"], schema="metraz")
    op.create_table(
        "rejected",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("load_id", sa.BigInteger(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("source_id", sa.Text()),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["load_id"], ["metraz.loads.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        schema="metraz",
    )
    op.create_index("ix_metraz_rejected_load_id", "rejected", ["load_id"], schema="metraz")
    op.create_table(
        "source_footprints",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("source_id", sa.Text(), nullable=False),
        sa.Column("version", sa.DateTime()),
        sa.Column("digest", sa.Uuid(), nullable=False),
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("loaded_on", sa.Date(), nullable=False),
        sa.Column("county", sa.Text()),
        sa.Column("kind", sa.Text()),
        sa.Column("function", sa.Text()),
        sa.Column("status", sa.Text()),
        sa.Column("storeys", sa.Double()),
        sa.Column("height_m", sa.Double()),
        sa.Column("usable_area_m2", sa.Double()),
        sa.Column("cadastral_ids", sa.ARRAY(sa.Text())),
        sa.Column("retired_on", sa.Date()),
        sa.Column("is_bdot10k", sa.Boolean(), nullable=False),
        sa.Column("geom", Geometry("MULTIPOLYGON", srid, 2, spatial_index=False), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"],
            ["metraz.datasets.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
        schema="metraz",
    )
    op.create_index("ix_metraz_source_footprints_dataset_id", "source_footprints", ["dataset_id"], schema="metraz")
    op.create_index(
        "source_footprints_cadastral_ids_idx",
        "source_footprints",
        ["cadastral_ids"],
        schema="metraz",
        postgresql_using="gin",
        postgresql_with={"fastupdate": "off"},
    )
    op.create_index("source_footprints_county_idx", "source_footprints", ["county"], schema="metraz")
    op.create_index(
        "source_footprints_geom_idx", "source_footprints", ["geom"], schema="metraz", postgresql_using="gist"
    )
    op.create_index(
        "source_footprints_own_idx",
        "source_footprints",
        ["geom"],
        schema="metraz",
        postgresql_using="gist",
        postgresql_where=sa.text("not is_bdot10k"),
    )
    op.create_table(
        "source_models",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("source_id", sa.Text(), nullable=False),
        sa.Column("version", sa.DateTime()),
        sa.Column("digest", sa.Uuid(), nullable=False),
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("loaded_on", sa.Date(), nullable=False),
        sa.Column("county", sa.Text()),
        sa.Column("lod", sa.SmallInteger(), nullable=False),
        sa.Column("scan_year", sa.SmallInteger()),
        sa.Column("edition", sa.SmallInteger()),
        sa.Column("roof_code", sa.Text()),
        sa.Column("surface_kinds", sa.Text()),
        sa.Column("storeys", sa.Double()),
        sa.Column("height_m", sa.Double()),
        sa.Column("geom", Geometry("MULTIPOLYGON", srid, 2, spatial_index=False), nullable=False),
        sa.Column("surfaces", Geometry("MULTIPOLYGONZ", srid, 3, spatial_index=False)),
        sa.ForeignKeyConstraint(
            ["dataset_id"],
            ["metraz.datasets.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key", "lod"),
        schema="metraz",
    )
    op.create_index("ix_metraz_source_models_dataset_id", "source_models", ["dataset_id"], schema="metraz")
    op.create_index("source_models_geom_idx", "source_models", ["geom"], schema="metraz", postgresql_using="gist")
    op.create_table(
        "source_transactions",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("source_id", sa.Text(), nullable=False),
        sa.Column("version", sa.DateTime()),
        sa.Column("digest", sa.Uuid(), nullable=False),
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("loaded_on", sa.Date(), nullable=False),
        sa.Column("county", sa.Text()),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("fidelity", sa.SmallInteger(), nullable=False),
        sa.Column("sold_on", sa.Date()),
        sa.Column("unreadable_date", sa.Text()),
        sa.Column("deed_number", sa.Text()),
        sa.Column("kind", sa.Text()),
        sa.Column("market", sa.Text()),
        sa.Column("seller", sa.Text()),
        sa.Column("buyer", sa.Text()),
        sa.Column("price", sa.Numeric()),
        sa.Column("vat", sa.Numeric()),
        sa.Column("property_count", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"],
            ["metraz.datasets.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
        schema="metraz",
    )
    op.create_index("ix_metraz_source_transactions_dataset_id", "source_transactions", ["dataset_id"], schema="metraz")
    op.create_index("source_transactions_deed_idx", "source_transactions", ["deed_number", "sold_on"], schema="metraz")
    op.create_table(
        "source_properties",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("transaction_id", sa.BigInteger(), nullable=False),
        sa.Column("identity", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text()),
        sa.Column("property_right", sa.Text()),
        sa.Column("share", sa.Text()),
        sa.Column("price", sa.Numeric()),
        sa.Column("vat", sa.Numeric()),
        sa.Column("land_area", sa.Double()),
        sa.Column("missing_kinds", sa.ARRAY(sa.Text()), nullable=False),
        sa.ForeignKeyConstraint(["transaction_id"], ["metraz.source_transactions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("transaction_id", "identity"),
        schema="metraz",
    )
    op.create_table(
        "source_objects",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("property_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("cadastral_id", sa.Text()),
        sa.Column("use", sa.Text()),
        sa.Column("zoning", sa.Text()),
        sa.Column("area_unit", sa.Text()),
        sa.Column("town", sa.Text()),
        sa.Column("street", sa.Text()),
        sa.Column("house_number", sa.Text()),
        sa.Column("area", sa.Double()),
        sa.Column("price", sa.Numeric()),
        sa.Column("geom", Geometry("GEOMETRY", srid, 2, spatial_index=False)),
        sa.ForeignKeyConstraint(["property_id"], ["metraz.source_properties.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        schema="metraz",
    )
    op.create_index("ix_metraz_source_objects_cadastral_id", "source_objects", ["cadastral_id"], schema="metraz")
    op.create_index("ix_metraz_source_objects_property_id", "source_objects", ["property_id"], schema="metraz")
    op.create_index(
        "source_objects_house_number_idx", "source_objects", [sa.literal_column("lower(house_number)")], schema="metraz"
    )
    op.create_index(
        "source_objects_houses_idx",
        "source_objects",
        ["geom"],
        schema="metraz",
        postgresql_using="gist",
        postgresql_where=sa.text("kind = 'building' and use = 'residential'"),
    )
    op.create_table(
        "corrections",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("building_key", sa.Text()),
        sa.Column("cadastral_id", sa.Text()),
        sa.Column("geom", Geometry("POINT", srid, 2, spatial_index=False)),
        sa.Column("usable_area_m2", sa.Double()),
        sa.Column("storeys", sa.Double()),
        sa.Column("height_m", sa.Double()),
        sa.Column("note", sa.Text()),
        sa.Column("made_on", sa.Date(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        schema="metraz",
    )
    op.create_index("corrections_geom_idx", "corrections", ["geom"], schema="metraz", postgresql_using="gist")
    op.create_index("ix_metraz_corrections_building_key", "corrections", ["building_key"], schema="metraz")
    op.create_index("ix_metraz_corrections_cadastral_id", "corrections", ["cadastral_id"], schema="metraz")
    op.create_table(
        "excluded_sales",
        sa.Column("transaction_key", sa.Text(), nullable=False),
        sa.Column("cadastral_id", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("made_on", sa.Date(), nullable=False),
        sa.PrimaryKeyConstraint("transaction_key", "cadastral_id"),
        schema="metraz",
    )
    op.create_table(
        "derived_buildings",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("source_id", sa.Text(), nullable=False),
        sa.Column("footprint_id", sa.BigInteger()),
        sa.Column("own_footprint_id", sa.BigInteger()),
        sa.Column("model_id", sa.BigInteger()),
        sa.Column("kind", sa.Text()),
        sa.Column("status", sa.Text()),
        sa.Column("roof_type", sa.Text()),
        sa.Column("height_reach_m", sa.Double()),
        sa.Column("eaves_m", sa.Double()),
        sa.Column("pitch_deg", sa.Double()),
        sa.Column("lod2_area_m2", sa.Double()),
        sa.Column("stated_area_m2", sa.Double()),
        sa.Column("covered_area_m2", sa.Double()),
        sa.Column("storeys", sa.Double()),
        sa.Column("height_m", sa.Double()),
        sa.Column("model_area_m2", sa.Double()),
        sa.Column("model_low_m2", sa.Double()),
        sa.Column("model_high_m2", sa.Double()),
        sa.Column("county", sa.Text()),
        sa.Column("height_source", sa.Text()),
        sa.Column("estimate_basis", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("geom", Geometry("MULTIPOLYGON", srid, 2, spatial_index=False), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
        schema="metraz",
    )
    op.create_index(
        "derived_buildings_county_idx",
        "derived_buildings",
        [sa.literal_column("coalesce(county, '')")],
        schema="metraz",
    )
    op.create_index(
        "derived_buildings_geom_idx", "derived_buildings", ["geom"], schema="metraz", postgresql_using="gist"
    )
    op.create_index(
        "derived_buildings_source_id_idx", "derived_buildings", [sa.literal_column("lower(source_id)")], schema="metraz"
    )
    op.create_table(
        "height_models",
        sa.Column("county", sa.Text(), nullable=False),
        sa.Column("onnx", sa.LargeBinary(), nullable=False),
        sa.Column("measured", sa.Integer(), nullable=False),
        sa.Column("fitted_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("county"),
        schema="metraz",
    )
    op.create_table(
        "derived_areas",
        sa.Column("building_id", sa.BigInteger(), nullable=False),
        sa.Column("usable_area_m2", sa.Double()),
        sa.Column("usable_area_low_m2", sa.Double()),
        sa.Column("usable_area_high_m2", sa.Double()),
        sa.Column("usable_area_source", sa.Text()),
        sa.ForeignKeyConstraint(["building_id"], ["metraz.derived_buildings.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("building_id"),
        schema="metraz",
    )
    op.create_table(
        "derived_sales",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("transaction_id", sa.BigInteger(), nullable=False),
        sa.Column("building_id", sa.BigInteger()),
        sa.Column("cadastral_id", sa.Text()),
        sa.Column("sold_on", sa.Date()),
        sa.Column("price", sa.Numeric()),
        sa.Column("vat", sa.Numeric()),
        sa.Column("source_id", sa.Text()),
        sa.Column("transaction_kind", sa.Text()),
        sa.Column("market", sa.Text()),
        sa.Column("property_right", sa.Text()),
        sa.Column("town", sa.Text()),
        sa.Column("street", sa.Text()),
        sa.Column("house_number", sa.Text()),
        sa.Column("stated_area_source", sa.Text()),
        sa.Column("plot_area_m2", sa.Double()),
        sa.Column("other_buildings_m2", sa.Double()),
        sa.Column("stated_area_m2", sa.Double()),
        sa.Column("covered_area_m2", sa.Double()),
        sa.Column("storeys", sa.Double()),
        sa.Column("height_m", sa.Double()),
        sa.Column("model_area_m2", sa.Double()),
        sa.Column("model_low_m2", sa.Double()),
        sa.Column("model_high_m2", sa.Double()),
        sa.Column("county", sa.Text()),
        sa.Column("height_source", sa.Text()),
        sa.Column("estimate_basis", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("usable_area_m2", sa.Double()),
        sa.Column("usable_area_low_m2", sa.Double()),
        sa.Column("usable_area_high_m2", sa.Double()),
        sa.Column("usable_area_source", sa.Text()),
        sa.Column("flags", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("is_own", sa.Boolean(), nullable=False),
        sa.Column("is_superseded", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("geom", Geometry("POINT", srid, 2, spatial_index=False)),
        sa.Column("footprint", Geometry("MULTIPOLYGON", srid, 2, spatial_index=False)),
        sa.ForeignKeyConstraint(["id"], ["metraz.source_properties.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        schema="metraz",
    )
    op.create_index(
        "derived_sales_county_idx", "derived_sales", [sa.literal_column("coalesce(county, '')")], schema="metraz"
    )
    op.create_index(
        "derived_sales_footprint_idx", "derived_sales", ["footprint"], schema="metraz", postgresql_using="gist"
    )
    op.create_index("derived_sales_geom_idx", "derived_sales", ["geom"], schema="metraz", postgresql_using="gist")
    op.create_index(
        "derived_sales_own_idx",
        "derived_sales",
        ["id"],
        schema="metraz",
        postgresql_where=sa.text("is_own or is_superseded"),
    )
    op.create_index("ix_metraz_derived_sales_building_id", "derived_sales", ["building_id"], schema="metraz")
    op.create_index("ix_metraz_derived_sales_cadastral_id", "derived_sales", ["cadastral_id"], schema="metraz")
    op.create_index("ix_metraz_derived_sales_transaction_id", "derived_sales", ["transaction_id"], schema="metraz")
    op.create_table(
        "price_models",
        sa.Column("county", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("sales", sa.Integer(), nullable=False),
        sa.Column("first_sale", sa.Date(), nullable=False),
        sa.Column("last_sale", sa.Date(), nullable=False),
        sa.Column("least_area_m2", sa.Double(), nullable=False),
        sa.Column("most_area_m2", sa.Double(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("fitted_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("county"),
        schema="metraz",
    )
    op.create_table(
        "price_residuals",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("county", sa.Text(), nullable=False),
        sa.Column("sold_on", sa.Date(), nullable=False),
        sa.Column("log_area", sa.Double()),
        sa.Column("log_plot", sa.Double()),
        sa.Column("residual", sa.Double()),
        sa.Column("geom", Geometry("POINT", srid, 2, spatial_index=False), nullable=False),
        sa.ForeignKeyConstraint(["county"], ["metraz.price_models.county"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        schema="metraz",
    )
    op.create_index("ix_metraz_price_residuals_county", "price_residuals", ["county"], schema="metraz")
    op.create_index("price_residuals_geom_idx", "price_residuals", ["geom"], schema="metraz", postgresql_using="gist")
