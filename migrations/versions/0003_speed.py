"""Drops foreign keys whose checks slowed a load, and stores an estimate that took a query a model's start-up."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table in ("source_footprints", "source_models", "source_transactions"):
        op.drop_constraint(f"{table}_dataset_id_fkey", table, schema="metraz")
    op.drop_constraint("derived_areas_building_id_fkey", "derived_areas", schema="metraz")
    for table in ("derived_buildings", "derived_sales"):
        op.add_column(table, sa.Column("plain_area_m2", sa.Double()), schema="metraz")
