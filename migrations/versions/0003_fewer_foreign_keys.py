"""Foreign keys whose check for each row slowed a load."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table in ("source_footprints", "source_models", "source_transactions"):
        op.drop_constraint(f"{table}_dataset_id_fkey", table, schema="metraz")
    op.drop_constraint("derived_areas_building_id_fkey", "derived_areas", schema="metraz")
