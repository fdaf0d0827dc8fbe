"""Sales of flats and plots beside those of houses, and a price model for each."""

from alembic import context, op

revision = "0008"
down_revision = "0007"

SAID = """
    alter table metraz.source_objects add rooms int, add floor int, add ancillary_area_m2 float8, add flat_number text
"""
DERIVED = """
    alter table metraz.derived_sales
        add kind text not null default 'house', add is_outlier boolean not null default false,
        add rooms int, add floor int, add ancillary_area_m2 float8, add flat_number text, add block_id bigint,
        add placed_by text, add zoning text, add land_use text, add plot_kind text, add width_m float8, add shape text;
    create index derived_sales_houses_idx on metraz.derived_sales using gist (geom) where kind = 'house';
    create index derived_sales_plots_idx on metraz.derived_sales using gist (geom) where kind = 'plot';
    create index derived_sales_block_idx
    on metraz.derived_sales (block_id, coalesce(sold_on, '-infinity'), id, usable_area_m2) where block_id is not null;
    create index derived_sales_placed_by_idx on metraz.derived_sales (placed_by) where placed_by is not null;
    create index derived_sales_copies_idx on metraz.derived_sales (sold_on, price) where kind <> 'house';

    create table metraz.derived_blocks (
        id bigint primary key, is_primary boolean not null, geom geometry(point, {srid}) not null);
    create index derived_blocks_geom_idx on metraz.derived_blocks using gist (geom);
    create index derived_blocks_point_idx on metraz.derived_blocks using gist ((geom::point));

    alter table metraz.derived_transactions
        add property_kind text, add town text, add street text, add house_number text, add geom geometry(point, {srid});
    alter table metraz.county_totals add flat_sales int not null default 0, add plot_sales int not null default 0;
"""
# The upgrade fits them again, in their new form.
PRICE_MODELS = """
    delete from metraz.price_models;
    alter table metraz.price_models
        add segment text not null, add categories int[] not null,
        drop constraint price_models_pkey, add primary key (county, segment)
"""


def upgrade() -> None:
    op.execute(SAID)
    op.execute(DERIVED.format(srid=int(context.config.attributes["srid"])))
    op.execute(PRICE_MODELS)
