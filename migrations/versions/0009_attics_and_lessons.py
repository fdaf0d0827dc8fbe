"""Unrecorded attics, party walls and garages, and what counties teach each other. The upgrade derives them all."""

from alembic import context, op

revision = "0009"
down_revision = "0008"

COLUMNS = """
    alter table metraz.derived_buildings
        add with_attic_m2 float8, add attic_evidence float8, add lod1_top_m float8, add lod1_gap_m float8,
        add recorded_storeys float8, add party_wall_m float8, add has_garage_apart boolean;
    alter table metraz.derived_areas add attic_probability float8, add attic_factor float8;
    alter table metraz.derived_sales
        add with_attic_m2 float8, add attic_evidence float8, add attic_probability float8, add attic_factor float8;
"""
TABLES = """
    create table metraz.lod1_gaps (
        county text primary key, centre geometry(point, {srid}) not null, pairs int not null, pairs_used int not null,
        ratios jsonb not null, ratios_used jsonb not null);
    create table metraz.county_lessons (
        county text primary key, attic_shares float8[] not null, profile float8[] not null,
        information float8[] not null, pull float8[] not null, stated_areas int not null,
        borrowed_line float8[] not null default '{{}}', lenders text[] not null default '{{}}',
        borrowed_areas int not null default 0);
"""


def upgrade() -> None:
    op.execute(COLUMNS)
    op.execute(TABLES.format(srid=int(context.config.attributes["srid"])))
